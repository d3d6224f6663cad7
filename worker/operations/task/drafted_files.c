#include "worker/operations/task/drafted_files.h"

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

void drafted_files_report(struct task *task)
{
    value_set(task->result, "files",
              changes_between(&task->conversation.manifest, &task->draft.manifest));
}
