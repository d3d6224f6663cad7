/* The parent process of `replay` and `batch`: it selects, hands out the work and keeps the report.
 */
#pragma once

#include "ops/command/reprocess/method.h"

enum { EXIT_FINDINGS = 1, EXIT_UNFINISHED = 2 };

/* Does the work, or what the report shows to be left of it. Returns the exit code. */
int driver_run(struct bulk *bulk, const struct method *method);
