#include "worker/cell/namespaces/lower_layer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/io.h"

void lower_layer_init(struct lower_layer *layer)
{
    *layer = (struct lower_layer){.dir = -1, .scratch = -1};
}

static int link_files(struct lower_layer *layer, const struct cell_files *files)
{
    if (mkdirat(layer->scratch, layer->path, 0755) < 0 ||
        (layer->dir = io_open_dir(layer->scratch, layer->path)) < 0)
        return -1;
    for (size_t i = 0; i < files->count; i++) {
        const struct cell_file *file = &files->list[i];
        if (file->folder ? mkdirat(layer->dir, file->path, 0755)
                         : linkat(files->source_dir, file->source, layer->dir, file->path, 0))
            return -1;
    }
    return 0;
}

int lower_layer_open(struct lower_layer *layer, const struct cell_files *files, struct arena *arena,
                     struct fault *fault)
{
    char token[TOKEN_SIZE];
    digest_token(token);
    layer->path = arena_printf(arena, "%s/%s", files->scratch_path, token);
    layer->scratch = fcntl(files->scratch_dir, F_DUPFD_CLOEXEC, 0);
    struct statfs system;
    if (link_files(layer, files) < 0 || fstatfs(layer->dir, &system) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot link the workspace's files");
    layer->is_on_nfs = system.f_type == NFS_SUPER_MAGIC;
    return 0;
}

void lower_layer_close(struct lower_layer *layer)
{
    close_fd(&layer->dir);
    if (layer->scratch >= 0)
        io_remove_tree(layer->scratch, layer->path);
    close_fd(&layer->scratch);
    layer->is_on_nfs = false;
}
