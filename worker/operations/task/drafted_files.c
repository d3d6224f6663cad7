#include "worker/operations/task/drafted_files.h"

#include <string.h>

#include "common/protocol/path.h"
#include "worker/operations/task/changes.h"

static int describe(struct task *task, struct file *file, int64_t size)
{
    struct draft *draft = &task->draft;
    file->path = manifest_spell(&draft->manifest, file->path);
    file->modified_ns = wall_ms() * 1000000;
    const struct file *old = manifest_get(&draft->manifest, file->path);
    file->executable = old && old->executable;
    return draft_check(draft, file->path, size, &task->fault);
}

int drafted_files_put(struct task *task, const char *path, const char *data, size_t size,
                      bool uploaded)
{
    struct file file = {.path = path, .uploaded = uploaded};
    struct source source = {.data = data, .size = (int64_t)size};
    if (describe(task, &file, source.size) < 0)
        return -1;
    return draft_put(&task->draft, &file, &source, &task->fault);
}

int drafted_files_link(struct task *task, const char *path, const struct linked_source *source)
{
    struct file file = {.path = path, .uploaded = true};
    if (describe(task, &file, source->size) < 0)
        return -1;
    return draft_link(&task->draft, &file, source, &task->fault);
}

int drafted_files_add_folder(struct task *task, const char *path)
{
    if (draft_check_folder(&task->draft, path, &task->fault) < 0)
        return -1;
    if (!manifest_get(&task->draft.manifest, path))
        manifest_put(&task->draft.manifest, &(struct file){.path = path, .folder = true});
    return 0;
}

const char *drafted_files_rename(struct task *task, const char *path, const char *from,
                                 const char *to)
{
    const char *joined = arena_printf(task->arena, "%s%s", to, path + strlen(from));
    return path_clean(task->arena, joined, strlen(joined), &task->fault);
}

void drafted_files_report(struct task *task)
{
    value_set(task->result, "files",
              changes_between(&task->conversation.manifest, &task->draft.manifest));
}
