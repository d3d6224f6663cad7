#include "worker/operations/task/drafted_files.h"

#include "worker/operations/task/changes.h"

int drafted_files_put(struct task *task, const char *path, const char *data, size_t size,
                      bool uploaded)
{
    struct draft *draft = &task->draft;
    struct file file = {
        .path = manifest_spell(&draft->manifest, path),
        .uploaded = uploaded,
        .modified_ns = wall_ms() * 1000000,
    };
    if (draft_check(draft, file.path, (int64_t)size, &task->fault) < 0)
        return -1;
    const struct file *old = manifest_get(&draft->manifest, file.path);
    file.executable = old && old->executable;
    return draft_put(draft, &file, &(struct source){.data = data, .size = (int64_t)size},
                     &task->fault);
}

void drafted_files_report(struct task *task)
{
    value_set(task->result, "files",
              changes_between(&task->conversation.manifest, &task->draft.manifest));
}
