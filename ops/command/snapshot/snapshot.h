/* The state of a pool: a reading, and what follows from it. JSON, metrics and text show this. */
#pragma once

#include "ops/command/snapshot/health.h"

/* If the reading has an error, only `health` means anything. */
struct pool_snapshot {
    const struct pool_reading *reading; /* borrowed */
    int64_t workers;                    /* of live nodes */
    int64_t used_bytes, max_bytes;      /* of Redis; each may be FIGURE_UNKNOWN */
    const struct store_space *store;    /* the worst that a node reports, or NULL */
    struct pool_backlog backlog;
    struct series series;
    struct health health;
};

struct pool_snapshot snapshot_build(struct arena *arena, const struct pool_reading *reading);
