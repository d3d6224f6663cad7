/* Takes what a run changed in its cell's workspace into a draft. */
#pragma once

#include "common/base/table.h"
#include "worker/cell/cell.h"
#include "worker/operations/task/task.h"

/*
 * The task's draft must hold every file that the cell was given. `program`, which may be NULL, is
 * the path that gets room first. What cannot be kept is added to `omitted` as {path, reason}. What
 * is kept under another path is put in `renamed`, with its path in the cell. A call that fails, in
 * the cell or the store, fails all of it. If the run filled its disk, any file that it wrote may be
 * cut short, so no stored file is replaced or deleted.
 */
int harvest_changes(struct task *task, struct cell *cell, const char *program, bool is_disk_full,
                    struct value *omitted, struct table *renamed);
