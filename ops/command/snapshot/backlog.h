/* Who is waiting and for how long, from the scheduler's census or, failing that, a survey. */
#pragma once

#include "ops/command/snapshot/reading.h"

struct backlog_row {
    const char *tenant, *priority; /* no tenant for all of a priority */
    int64_t queued, held, oldest_ms;
};

struct pool_backlog {
    struct backlog_row priorities[COUNTERS_PRIORITIES], *tenants;
    size_t tenant_count;
    int64_t uncounted; /* waiting jobs whose priority is not known yet */
    int64_t oldest_ms; /* may be FIGURE_UNKNOWN */
};

struct pool_backlog backlog_build(struct arena *arena, const struct pool_reading *reading);
