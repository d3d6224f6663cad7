#include "worker/operations/task/changes.h"

#include <stdlib.h>
#include <string.h>

#include "worker/runtimes/languages.h"

struct value *changes_describe(struct arena *arena, const struct file *file)
{
    struct value *entry = value_new(arena, VALUE_MAP);
    value_set_str(entry, "path", file->path);
    value_set_int(entry, "size", file->size);
    value_set_str(entry, "sha256", file->sha256);
    value_set_str(entry, "mime", file->mime);
    value_set_str(entry, "kind", languages_is_code(file->path) ? "code" : "download");
    return entry;
}

struct value *changes_describe_unannounced(const struct value *change)
{
    struct value *entry = value_new(change->arena, VALUE_MAP);
    value_set(entry, "path", value_get(change, "path"));
    value_set_str(entry, "reason", "too_many");
    return entry;
}

struct value *changes_list_paths(const struct manifest *manifest)
{
    struct value *paths = value_new(manifest->arena, VALUE_LIST);
    for (size_t i = 0; i < manifest->count; i++)
        if (!manifest->files[i]->folder)
            value_push_str(paths, manifest->files[i]->path);
    return paths;
}

static const struct file *regular(const struct manifest *manifest, const char *path)
{
    const struct file *file = manifest_get(manifest, path);
    return file && !file->folder ? file : NULL;
}

/* The same, for paths that are asked for in order. `at` starts at 0, and saves the search. */
static const struct file *next_regular(const struct manifest *manifest, const char *path,
                                       size_t *at)
{
    for (; *at < manifest->count; ++*at) {
        const struct file *file = manifest->files[*at];
        int order = file->path == path ? 0 : strcmp(file->path, path);
        if (order >= 0)
            return order == 0 && !file->folder ? file : NULL;
    }
    return NULL;
}

static int newest_first(const void *a, const void *b)
{
    return manifest_newest_first(*(const struct file *const *)a, *(const struct file *const *)b);
}

struct value *changes_between(const struct manifest *before, const struct manifest *after)
{
    struct arena *arena = after->arena;
    const struct file **written = arena_alloc(arena, after->count * sizeof *written);
    size_t count = 0;
    for (size_t i = 0, at = 0; i < after->count; i++) {
        const struct file *file = after->files[i], *old = next_regular(before, file->path, &at);
        if (!file->folder && !(old && same(old->sha256, file->sha256)))
            written[count++] = file;
    }
    qsort(written, count, sizeof *written, newest_first);

    struct value *changes = value_new(arena, VALUE_LIST);
    for (size_t i = 0; i < count; i++)
        value_set_str(value_push(changes, changes_describe(arena, written[i])), "change",
                      regular(before, written[i]->path) ? "modified" : "created");
    for (size_t i = 0, at = 0; i < before->count; i++) {
        if (before->files[i]->folder || next_regular(after, before->files[i]->path, &at))
            continue;
        struct value *entry = value_push(changes, value_new(arena, VALUE_MAP));
        value_set_str(entry, "path", before->files[i]->path);
        value_set_str(entry, "change", "deleted");
    }
    return changes;
}
