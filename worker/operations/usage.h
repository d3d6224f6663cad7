/* Decides what a job adds to its tenant's usage. finish.lua adds it, with the result. */
#pragma once

#include "worker/operations/task/task.h"

/* Call it once the task has the result that it will send. */
struct usage_amount usage_of(const struct task *task);
