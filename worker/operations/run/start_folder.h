/* The folder in which a run's program starts, which the job's `cwd` chooses. */
#pragma once

#include "worker/store/manifest.h"

/* Both are NULL for /sandbox itself. */
struct start_folder {
    const char *absolute; /* under the name of the workspace that the job used */
    const char *path;     /* as stored; NULL for the top of the workspace */
};

/* `cwd` and `new_program`, a path at which the job saves one, may be NULL. */
int start_folder_find(struct start_folder *start, const struct manifest *manifest, const char *cwd,
                      const char *new_program, struct fault *fault);
