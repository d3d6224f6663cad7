/* Which of a workspace's files a run sees, when they are more than it may. */
#pragma once

#include "worker/operations/task/task.h"

struct visibility {
    const struct limits *limits;
    const char *program;        /* as stored, or NULL for a snippet */
    int64_t program_bytes;      /* it need not be in the manifest yet */
    const struct value *inputs; /* paths of files or folders, as the job gave them; may be NULL */
    const char *start_folder;   /* shown even if all its files are hidden; may be NULL */

    struct manifest shown;
    struct value *hidden; /* the paths of the first of them */
    int64_t hidden_count;
    int64_t oversized_count; /* those of them that no run can see */
};

int visibility_choose(struct visibility *visibility, const struct manifest *all,
                      struct fault *fault);
/* Sets the result's `hidden`, and warns if there are any. */
void visibility_report(const struct visibility *visibility, struct task *task);
