/* Child processes that take conversations from one list. Each has one job in flight at a time. */
#pragma once

#include "ops/command/reprocess/method.h"

/* Gets each conversation's line, in the parent. -1 with a fault stops the children. */
typedef int subprocesses_receiver(void *context, const struct value *line, struct fault *fault);

/*
 * Visits `pending`, a map like the bulk's `selected`. A hopeless fault leaves the rest without
 * lines. The children end with their parent, however that ends.
 */
int subprocesses_run(const struct bulk *bulk, const struct method *method,
                     const struct value *pending, subprocesses_receiver *receive, void *context,
                     struct fault *fault);
