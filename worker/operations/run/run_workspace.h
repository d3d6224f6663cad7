/* A cell's workspace, which the task holds until its result has been sent. */
#pragma once

#include "worker/cell/cell_pool.h"
#include "worker/cell/workspace.h"
#include "worker/operations/task/task.h"

struct workspace *run_workspace(struct task *task);
