#include "ops/command/doctor/memory_need.h"

#include <inttypes.h>

/* The daemons, and all that waits for a job. These round up the figures in performance.md. */
static int64_t own_mb(const struct settings *settings, int64_t workers)
{
    if (settings_use_gvisor(settings))
        return 350 + 360 * workers;
    return settings->standby_s ? 800 + 290 * workers : 350 + 60 * workers;
}

struct memory_need memory_need_of(const struct examination *examination, int workers)
{
    int64_t each_mb = examination->settings->widest.max_memory_mb;
    int64_t pool_mb = own_mb(examination->settings, workers);
    return (struct memory_need){
        workers * each_mb + pool_mb,
        arena_printf(examination->arena,
                     "%d %s of up to %" PRId64 " MB each, and about %" PRId64
                     " MB for the pool itself",
                     workers, workers == 1 ? "run" : "runs", each_mb, pool_mb)};
}
