/* Making a task's draft part of its conversation, with Redis's leave. */
#pragma once

#include "worker/operations/task/task.h"

enum attempt_outcome {
    ATTEMPT_ANSWERED,
    ATTEMPT_FAILED,    /* with a fault; nothing changed */
    ATTEMPT_UNSETTLED, /* with a fault; only a later attempt can tell whether it is committed */
};

/* If the job turns out to be cancelled, that is what is committed. */
enum attempt_outcome commit_task(struct task *task);
/* For a task that has failed: removes what lost attempts left, as its commit would have. */
void commit_nothing(struct task *task);
