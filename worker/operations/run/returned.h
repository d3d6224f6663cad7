/* A run's `return_files`: the bytes of files that will not be stored. */
#pragma once

#include "common/base/table.h"
#include "worker/cell/cell.h"
#include "worker/operations/task/task.h"

/*
 * Adds `data` to each of the result's `files` that still fits in a reply, in their order.
 * `renamed` is from harvest_changes.
 */
int returned_attach(struct task *task, const struct cell *cell, const struct table *renamed);
