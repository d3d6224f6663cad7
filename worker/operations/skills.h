/* What the skill operations offer to others. */
#pragma once

#include "worker/operations/task/task.h"

/*
 * Returns {name: sha256} of the conversation's mounted skills that still exist, and writes them
 * into the cell's /skills unless `cell` is NULL. Returns NULL with the task's fault.
 */
struct value *skills_provide(struct task *task, const struct cell *cell);
