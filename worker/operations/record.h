/* A job's journal entry: what goes into it, and answering a resend from it. */
#pragma once

#include "worker/operations/task/task.h"

/* The entry for the task's job and result, without what the store adds. */
struct entry record_entry(const struct task *task);

/* Returns 1 if the job is journalled already, and makes that the result; 0 if not; -1 on a fault.
 */
int record_recall(struct task *task);
/* Whether the entry's job and the task's name the same user, or both none. */
bool record_is_users(const struct task *task, const struct entry *entry);
