/* Takes what a run left in its workspace into a draft. All of it is treated as hostile. */
#pragma once

#include "worker/cell/workspace.h"
#include "worker/store/draft.h"

/*
 * `program`, which may be NULL, is the path that gets room first. What cannot be kept is added to
 * `omitted` as {path, reason}. This fails only if the store does.
 */
int harvest(struct draft *draft, const struct workspace *workspace, const char *program,
            struct value *omitted, struct fault *fault);
