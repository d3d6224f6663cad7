/* Warnings that the runtime in a cell has written, one to a line, in a file of the job's folder. */
#pragma once

#include "worker/cell/cell.h"
#include "worker/operations/task/task.h"

/* Adds a bounded number of them to the result, as inert text. The file may be absent. */
int notes_warn(struct task *task, const struct cell *cell, const char *name);
