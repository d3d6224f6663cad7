/* What gVisor needs of a cell's cgroup, on top of what the program may use. */
#pragma once

#include "common/config/limits.h"

/* For a sandbox that is being restored or is parked. gVisor itself limits the processes in it. */
struct limits overhead_add(const struct limits *limits);
/* For a run in a sandbox that held that much when it had parked. It is never more than above. */
int64_t overhead_run_mb(int64_t parked_bytes);
