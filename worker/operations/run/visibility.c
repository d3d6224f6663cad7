#include "worker/operations/run/visibility.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/table.h"
#include "worker/runtimes/languages.h"

enum { MOST_LISTED = 2000 };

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
                         " files (limits.visible_files) and %" PRId64 " MB (limits.visible_mb); "
                         "name fewer files, and leave the rest to further runs",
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
    qsort(ranked.files, ranked.count, sizeof *ranked.files, by_claim);
    for (size_t i = 0; i < ranked.count; i++) {
        const struct file *file = ranked.files[i];
        if (!file->folder)
            show(visibility, left, file);
        else if (!manifest_has_children(all, file->path))
            manifest_put(&visibility->shown, file);
    }
}

static void list_hidden(struct visibility *visibility, const struct manifest *all)
{
    for (size_t i = 0; i < all->count; i++) {
        const struct file *file = all->files[i];
        if (file->folder || manifest_get(&visibility->shown, file->path))
            continue;
        visibility->oversized_count += file->size > visibility->limits->visible_mb * MB;
        if (visibility->hidden_count++ < MOST_LISTED)
            value_push_str(visibility->hidden, file->path);
    }
}

int visibility_choose(struct visibility *visibility, const struct manifest *all,
                      struct fault *fault)
{
    struct visible_room left = {visibility->limits->visible_files,
                                visibility->limits->visible_mb * MB};
    AUTO_TABLE struct table seen = {0};
    manifest_init(&visibility->shown, all->arena);
    visibility->hidden = value_new(all->arena, VALUE_LIST);
    if (visibility->program) {
        const struct file *stored = manifest_get(all, visibility->program);
        if (stored)
            manifest_put(&visibility->shown, stored);
        left.files--;
        left.bytes = max_of(left.bytes - visibility->program_bytes, 0);
    }
    bool all_fit = all->file_count <= left.files && all->file_bytes <= left.bytes;
    for (size_t i = 0; i < value_count(visibility->inputs); i++)
        if (show_input(visibility, &left, all, value_str(value_at(visibility->inputs, i)), &seen,
                       fault))
            return -1;
    if (all_fit) {
        visibility->shown = *all;
        return 0;
    }
    show_the_rest(visibility, &left, all);
    const char *start = visibility->start_folder;
    if (start && manifest_get(all, start))
        manifest_put(&visibility->shown, manifest_get(all, start));
    list_hidden(visibility, all);
    return 0;
}

void visibility_report(const struct visibility *visibility, struct task *task)
{
    const struct limits *limits = visibility->limits;
    int64_t hidden = visibility->hidden_count, oversized = visibility->oversized_count;
    value_set(task->result, "hidden", visibility->hidden);
    if (!hidden)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text,
                  "the results may be incomplete: this run did not see %" PRId64
                  " of the workspace's %" PRId64 " files",
                  hidden, hidden + visibility->shown.file_count);
    if (hidden > MOST_LISTED)
        buffer_printf(&text, ", of which hidden names the first %d", MOST_LISTED);
    if (hidden > oversized)
        buffer_printf(&text,
                      ". To cover them all, use several runs and combine their results: name at "
                      "most %" PRId64 " files, of %" PRId64 " MB in all, in each run's inputs, and "
                      "read only those. A saved program counts as one of them",
                      limits->visible_files, limits->visible_mb);
    if (oversized)
        buffer_printf(&text,
                      ". No run can see a file of over %" PRId64 " MB (limits.visible_mb), and the "
                      "workspace has %" PRId64 "; download such a file, and upload it again as "
                      "several smaller files",
                      limits->visible_mb, oversized);
    task_warn(task, "%s", text.data);
}
