#include "ops/command/snapshot/snapshot.h"

struct pool_snapshot snapshot_build(struct arena *arena, const struct pool_reading *reading)
{
    /* Some services do not tell a script about their memory. */
    bool told = reading->used_bytes > 0;
    struct pool_snapshot snapshot = {
        .reading = reading,
        .used_bytes = told ? reading->used_bytes : FIGURE_UNKNOWN,
        .max_bytes = told ? reading->max_bytes : FIGURE_UNKNOWN,
    };
    for (size_t i = 0; i < reading->node_count; i++) {
        const struct listed_node *node = &reading->nodes[i];
        if (node->presence != PRESENCE_LOST)
            snapshot.workers += figure_or(node->workers, 0);
        snapshot.store = space_worse(snapshot.store, node->store);
    }
    if (!reading->error) {
        snapshot.backlog = backlog_build(arena, reading);
        snapshot.series = series_build(arena, reading);
    }
    snapshot.health = health_judge(arena, reading, &snapshot.backlog, &snapshot.series);
    return snapshot;
}
