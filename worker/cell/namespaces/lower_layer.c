#include "worker/cell/namespaces/lower_layer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/io.h"
#include "worker/cell/namespaces/hand_over.h"

static int make_folder(int parent, const char *path, uid_t owner)
{
    if (mkdirat(parent, path, 0700) < 0)
        return -1;
    AUTO_CLOSE int fd = io_open_dir(parent, path);
    return fd < 0 ? -1 : hand_over(fd, &(struct cell_file){.folder = true}, owner);
}

static int make_stub(const struct lower_layer *layer, const struct cell_file *file)
{
    if (file->folder)
        return make_folder(layer->folder, file->path, layer->owner);
    AUTO_FREE char *source = must_format("/%s", file->source);
    AUTO_CLOSE int fd =
        openat(layer->folder, file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || ftruncate(fd, file->size) < 0 || fsetxattr(fd, OVERLAY_METACOPY, "", 0, 0) < 0 ||
        fsetxattr(fd, OVERLAY_REDIRECT, source, strlen(source), 0) < 0)
        return -1;
    return hand_over(fd, file, layer->owner);
}

int lower_layer_create(struct lower_layer *layer, int parent, const char *name, uid_t owner)
{
    *layer = (struct lower_layer){.dir = -1, .folder = -1, .owner = owner};
    if (mkdirat(parent, name, 0700) < 0 || (layer->dir = io_open_dir(parent, name)) < 0 ||
        make_folder(layer->dir, LOWER_LAYER_FOLDER, owner) < 0)
        return -1;
    layer->folder = io_open_dir(layer->dir, LOWER_LAYER_FOLDER);
    return layer->folder < 0 ? -1 : 0;
}

/* Of two that have the same path. */
static bool are_alike(const struct cell_file *a, const struct cell_file *b)
{
    if (a->folder || b->folder)
        return a->folder == b->folder;
    return a->executable == b->executable && a->size == b->size &&
           a->modified_ns == b->modified_ns && same(a->source, b->source);
}

/* Marks the stubs that stay and the files that they stand for, and returns their number. */
static size_t pair_up(const struct lower_layer *layer, const struct cell_files *files, bool *stays,
                      bool *has_stub)
{
    size_t pairs = 0;
    for (size_t old = 0, new = 0; old < layer->count &&new < files->count;) {
        int order = strcmp(layer->stubs[old].path, files->list[new].path);
        if (order == 0 && are_alike(&layer->stubs[old], &files->list[new])) {
            stays[old] = has_stub[new] = true;
            pairs++;
        }
        old += order <= 0;
        new += order >= 0;
    }
    return pairs;
}

static void remember(struct lower_layer *layer, const struct cell_files *files)
{
    arena_free(&layer->arena);
    layer->count = files->count;
    layer->stubs = arena_alloc(&layer->arena, files->count * sizeof *layer->stubs);
    for (size_t i = 0; i < files->count; i++) {
        struct cell_file *stub = &layer->stubs[i];
        *stub = files->list[i];
        stub->path = arena_text(&layer->arena, stub->path);
        stub->source = stub->folder ? NULL : arena_text(&layer->arena, stub->source);
    }
}

int lower_layer_update(struct lower_layer *layer, const struct cell_files *files)
{
    AUTO_ARENA struct arena arena = {0};
    bool *stays = arena_alloc(&arena, layer->count * sizeof *stays);
    bool *has_stub = arena_alloc(&arena, files->count * sizeof *has_stub);
    size_t pairs = pair_up(layer, files, stays, has_stub);
    if (pairs == layer->count && pairs == files->count)
        return 0;
    /* A folder sorts before what it holds. */
    for (size_t i = layer->count; i-- > 0;) {
        const struct cell_file *stub = &layer->stubs[i];
        if (!stays[i] && unlinkat(layer->folder, stub->path, stub->folder ? AT_REMOVEDIR : 0) < 0)
            return -1;
    }
    for (size_t i = 0; i < files->count; i++)
        if (!has_stub[i] && make_stub(layer, &files->list[i]) < 0)
            return -1;
    remember(layer, files);
    return 0;
}

void lower_layer_close(struct lower_layer *layer)
{
    close_fd(&layer->dir);
    close_fd(&layer->folder);
    arena_free(&layer->arena);
}
