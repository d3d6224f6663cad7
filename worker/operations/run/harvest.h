/* Takes what a run changed in its cell's workspace into a draft. */
#pragma once

#include "worker/cell/cell.h"
#include "worker/store/draft.h"

/*
 * The draft must hold every file that the cell was given. `program`, which may be NULL, is the path
 * that gets room first. What cannot be kept is added to `omitted` as {path, reason}. A call that
 * fails, in the cell or the store, fails all of it.
 */
int harvest_changes(struct draft *draft, struct cell *cell, const char *program,
                    struct value *omitted, struct fault *fault);
