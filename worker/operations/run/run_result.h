/* How a run ended, as fields of its result. */
#pragma once

#include "worker/cell/cell.h"
#include "worker/operations/run/launch.h"

/* Sets the status, the error, the exit code, the output, the value and the usage. */
void run_result_report(struct task *task, const struct launch *launch,
                       const struct execution *execution, const struct cell *cell);
