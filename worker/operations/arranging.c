/* The operations that arrange a workspace without writing any bytes: `mkdir` and `move`. */
#include <string.h>

#include "common/protocol/path.h"
#include "worker/operations/task/drafted_files.h"
#include "worker/operations/task/handle.h"

static const char *spelt_field(const struct task *task, const char *name)
{
    return manifest_spell(&task->draft.manifest, value_get_str(task->job.fields, name));
}

int handle_mkdir(struct task *task)
{
    const char *path = spelt_field(task, "path");
    const struct file *there = manifest_get(&task->draft.manifest, path);
    if (there && !there->folder)
        return FAULT(&task->fault, "already_exists",
                     "\"%s\" is a file, so it cannot also be a folder", path);
    value_set_bool(task->result, "created", !there);
    return drafted_files_add_folder(task, path);
}

static int check_destination(struct task *task, const struct file *source, const char *to)
{
    const struct file *there = manifest_get(&task->draft.manifest, to);
    if (path_within(to, source->path))
        return FAULT(&task->fault, "invalid_path", "\"%s\" cannot be moved into itself, to \"%s\"",
                     source->path, to);
    if (there && there->folder)
        return FAULT(&task->fault, "already_exists",
                     "there is already a folder \"%s\"; to move something into it, give the whole "
                     "new path",
                     to);
    if (there && (source->folder || !value_get_bool(task->job.fields, "overwrite", false)))
        return FAULT(&task->fault, "already_exists", "there is already a file \"%s\"; %s", to,
                     source->folder ? "a folder cannot replace it" : "set overwrite to replace it");
    return 0;
}

/* It takes no more room than before, so only its new folders have to fit. Its type may change. */
static int place_file(struct task *task, const struct file *source, const char *to)
{
    const char *slash = strrchr(to, '/');
    if (slash &&
        drafted_files_add_folder(task, arena_copy(task->arena, to, (size_t)(slash - to))) < 0)
        return -1;
    struct file moved = *source;
    struct linked_source bytes = {task->conversation.data, source->blob, source->sha256,
                                  source->size};
    moved.path = to;
    manifest_remove(&task->draft.manifest, to);
    return draft_link(&task->draft, &moved, &bytes, &task->fault);
}

static int place_folder(struct task *task, const char *from, const char *to)
{
    const struct manifest *before = &task->conversation.manifest;
    size_t first, count = manifest_span(before, from, &first);
    if (drafted_files_add_folder(task, to) < 0)
        return -1;
    for (size_t i = first; i < first + count; i++) {
        struct file moved = *before->files[i];
        if (!(moved.path = drafted_files_rename(task, moved.path, from, to)) ||
            (moved.folder && draft_check_folder(&task->draft, moved.path, &task->fault) < 0))
            return -1;
        manifest_put(&task->draft.manifest, &moved);
    }
    return 0;
}

static int move(struct task *task, const struct file *source, const char *to)
{
    if (check_destination(task, source, to) < 0)
        return -1;
    manifest_remove_tree(&task->draft.manifest, source->path);
    return source->folder ? place_folder(task, source->path, to) : place_file(task, source, to);
}

int handle_move(struct task *task)
{
    const char *from = spelt_field(task, "source"), *to = spelt_field(task, "destination");
    const struct file *source = manifest_get(&task->draft.manifest, from);
    if (!source)
        return manifest_refuse_absent(&task->draft.manifest, from, &task->fault);
    if (!same(from, to) && move(task, source, to) < 0)
        return -1;
    drafted_files_report(task);
    value_set_str(task->result, "source", from);
    value_set_str(task->result, "destination", to);
    return 0;
}
