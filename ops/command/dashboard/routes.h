/* What the dashboard serves at each path. */
#pragma once

#include "ops/command/monitoring/monitor.h"
#include "ops/command/snapshot/source.h"

struct dashboard {
    struct status_source *source;
    bool redis_down; /* as last logged */
};

/* For `struct monitor`. The context is a `struct dashboard`. */
void dashboard_serve(void *context, const char *path, struct monitor_answer *answer);
