#include "worker/operations/run/visibility.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/table.h"
#include "worker/runtimes/languages.h"

struct visible_room {
    int64_t files, bytes;
};

static bool show(struct visibility *visibility, struct visible_room *left, const struct file *file)
{
    if (manifest_get(&visibility->shown, file->path))
        return true;
    if (left->files < 1 || left->bytes < file->size)
        return false;
    left->files--;
    left->bytes -= file->size;
    manifest_put(&visibility->shown, file);
    return true;
}

static int show_input(struct visibility *visibility, struct visible_room *left,
                      const struct manifest *all, const char *given, struct table *seen,
                      struct fault *fault)
{
    const char *path = manifest_spell(all, given);
    if (same(path, visibility->program))
        return 0;
    if (!manifest_get(all, path)) {
        fault_format(fault, "not_found", "inputs names \"%s\", which is not in the workspace",
                     path);
        manifest_offer_near(all, path, true, fault);
        return -1;
    }
    size_t first, count = table_add(seen, path) ? manifest_span(all, path, &first) : 0;
    for (size_t i = 0; i < count; i++) {
        const struct file *file = all->files[first + i];
        if (!file->folder && !show(visibility, left, file))
            return FAULT(fault, "too_large",
                         "with \"%s\", inputs is more than a run may see: %" PRId64
                         " files (limits.visible_files) and %" PRId64 " MB (limits.visible_mb)",
                         file->path, visibility->limits->visible_files,
                         visibility->limits->visible_mb);
    }
    return 0;
}

static int by_claim(const void *left, const void *right)
{
    const struct file *a = *(const struct file *const *)left,
                      *b = *(const struct file *const *)right;
    int code = languages_is_code(a->path) - languages_is_code(b->path);
    return code ? code : manifest_newest_first(a, b);
}

static void show_the_rest(struct visibility *visibility, struct visible_room *left,
                          const struct manifest *all)
{
    struct manifest ranked;
    manifest_copy(&ranked, all);
    if (all->file_count > left->files || all->file_bytes > left->bytes)
        qsort(ranked.files, ranked.count, sizeof *ranked.files, by_claim);
    for (size_t i = 0; i < ranked.count; i++) {
        const struct file *file = ranked.files[i];
        if (!file->folder)
            show(visibility, left, file);
        else if (!manifest_has_children(all, file->path))
            manifest_put(&visibility->shown, file);
    }
}

int visibility_choose(struct visibility *visibility, const struct manifest *all,
                      struct fault *fault)
{
    struct visible_room left = {visibility->limits->visible_files,
                                visibility->limits->visible_mb * MB};
    AUTO_TABLE struct table seen = {0};
    manifest_init(&visibility->shown, all->arena);
    if (visibility->program) {
        const struct file *stored = manifest_get(all, visibility->program);
        if (stored)
            manifest_put(&visibility->shown, stored);
        left.files--;
        left.bytes = max_of(left.bytes - visibility->program_bytes, 0);
    }
    for (size_t i = 0; i < value_count(visibility->inputs); i++)
        if (show_input(visibility, &left, all, value_str(value_at(visibility->inputs, i)), &seen,
                       fault))
            return -1;
    show_the_rest(visibility, &left, all);
    visibility->hidden = value_new(all->arena, VALUE_LIST);
    for (size_t i = 0; i < all->count; i++)
        if (!all->files[i]->folder && !manifest_get(&visibility->shown, all->files[i]->path))
            value_push_str(visibility->hidden, all->files[i]->path);
    return 0;
}
