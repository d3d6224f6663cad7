/* What a node is asked to be. It does not change while the node runs. */
#pragma once

#include "common/config/settings.h"
#include "common/redis/redis_url.h"

struct node_plan {
    const struct settings *settings;
    const struct redis_url *address;
    const char *store, *name;
    const int *cpus; /* one for each worker */
    size_t worker_count;
};
