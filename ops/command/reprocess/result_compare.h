/* Comparing a stored run's result with that of running it again. */
#pragma once

#include "ops/command/reprocess/visit.h"

struct result_compare {
    struct visit *visit;
    const struct value *then, *now; /* the two results */
    struct value *differences;      /* gets {what, path, detail}, in the list's own arena */
    const char *doubt;              /* why a part could not be compared, if so; in that arena too */
};

/* Whether files of this name are compared by content when their hashes differ. */
bool result_compare_needs_bytes(const char *path);

/* Returns -1 with the visit's fault. */
int result_compare_judge(struct result_compare *comparison);
