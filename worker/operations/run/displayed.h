/* The rich results of a run, which runtimes/site/_sandpool_rich writes as it displays things. */
#pragma once

#include "worker/cell/cell.h"
#include "worker/operations/task/task.h"

/* What to add to the launch's options. */
const char *displayed_option(const struct task *task);
/* Sets the result's `results`, if the job asked for them. Call it once `value` is set. */
int displayed_report(struct task *task, bool is_python, const struct cell *cell);
