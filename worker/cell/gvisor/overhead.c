#include "worker/cell/gvisor/overhead.h"

#include "common/base/base.h"

enum {
    /* Several times the largest template, with the pages of the image that it reads. */
    RESTORE_MB = 1024,
    /* gVisor dies if the host refuses it a thread, so these are ample. */
    OWN_THREADS = 256,
    THREADS_PER_PROCESS = 4,
};

struct limits overhead_add(const struct limits *limits)
{
    struct limits sum = *limits;
    sum.memory_mb += RESTORE_MB;
    sum.processes = limits->processes * THREADS_PER_PROCESS + OWN_THREADS;
    return sum;
}

int64_t overhead_run_mb(int64_t parked_bytes)
{
    return min_of(parked_bytes / MB + 1, RESTORE_MB);
}
