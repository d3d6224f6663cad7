/* Saving a batch run's files in its conversation's subfolder. */
#pragma once

#include "ops/command/reprocess/visit.h"

struct collection {
    int folder;
    bool overwrite;
    bool committed; /* so the files are in the workspace, and not in the result */
};

/*
 * Adds `saved` and `missing` to the visit's line. A file that the pool cannot give is missing; one
 * that cannot be written here is a fault, so that a resume tries again.
 */
int collect_files(struct visit *visit, const struct collection *collection,
                  const struct value *result);
