/* The warning about files that a program saved where they do not last: in /tmp or its home. */
#pragma once

#include "worker/cell/cell.h"
#include "worker/operations/task/task.h"

/* Call it once the draft has the run's changes: a file that was copied there is not lost. */
void lost_files_warn(struct task *task, struct cell *cell);
