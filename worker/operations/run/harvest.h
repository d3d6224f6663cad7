/* Takes what a run left in its workspace into a draft. All of it is treated as hostile. */
#pragma once

#include "worker/cell/workspace.h"
#include "worker/store/draft.h"

/*
 * `program`, which may be NULL, is the path that gets room first. What cannot be kept is added to
 * `omitted` as {path, reason}. A call that fails, in the cell or the store, fails all of it.
 */
int harvest(struct draft *draft, const struct workspace *workspace, const char *program,
            struct value *omitted, struct fault *fault);
