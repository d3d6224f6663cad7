/* What a run's job asks for in its `limits`, and what it gets. */
#pragma once

#include "worker/operations/task/task.h"

/* Puts what the job asks for into the task's limits. Beyond a ceiling it gets that, and a warning.
 */
void run_limits_grant(struct task *task);
/* The `limits` of a job that repeats this one: time and memory, and whatever else it asked for. */
struct value *run_limits_for_replay(const struct task *task);
/* A clause to end a message with, on asking for more than `granted`. It is empty at the ceiling. */
const char *run_limits_offer(struct arena *arena, const char *name, int64_t granted, int64_t most);
