/* Takes a cell for a task, and fills it from the store. harvest.h is the way back. */
#pragma once

#include "worker/cell/cell.h"
#include "worker/operations/task/task.h"
#include "worker/runtimes/templates.h"

/*
 * A cell whose workspace holds `shown`, which are files and folders of the task's conversation. The
 * task drops it once its result has been sent. Returns NULL with the task's fault.
 */
struct cell *task_cell_take(struct task *task, enum template_id id, const struct manifest *shown);

/* Drops the task's cell now, so that it can take another. */
void task_cell_drop(struct task *task);

/* Gives the cell the mounted skills. Returns {name: sha256}, or NULL with the task's fault. */
struct value *task_cell_give_skills(struct task *task, struct cell *cell);

/* Like cell_run, with the task's fault. It notes in the task what the program spent. */
int task_cell_run(struct task *task, struct cell *cell, struct execution *execution);
