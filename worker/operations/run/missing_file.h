/* The warning that offers a near match for a file that a failed program could not find. */
#pragma once

#include "worker/operations/task/task.h"

/*
 * Looks for the name in the end of what the program wrote to stderr, and for a match in the draft.
 * `folder` is where the program started, or NULL for the top of the workspace.
 */
void missing_file_warn(struct task *task, const char *folder, const char *errors);
