#include "ops/command/dashboard/snapshot.h"

#include "ops/command/dashboard/backlog.h"
#include "ops/command/dashboard/health.h"
#include "ops/command/dashboard/series.h"
#include "ops/command/dashboard/space.h"

static void add_redis(struct value *snapshot, const struct value *reading)
{
    static const char *const sizes[] = {"used_bytes", "max_bytes"};
    struct value *redis = value_set_new(snapshot, "redis", VALUE_MAP);
    struct value *error = value_get(reading, "error");
    value_set_bool(redis, "up", !error);
    value_set(redis, "error", error ? error : value_new(snapshot->arena, VALUE_NIL));
    if (error)
        return;
    /* Some services do not tell a script about their memory. */
    bool told = value_get_int(reading, "used_bytes", 0) > 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        value_set(redis, sizes[i],
                  told ? value_new_int(redis->arena, value_get_int(reading, sizes[i], 0))
                       : value_new(redis->arena, VALUE_NIL));
    value_set_int(redis, "reply_bytes", value_get_int(reading, "reply_bytes", 0));
}

/* Lua cannot write a null into a map. */
static void fill_nulls(const struct value *list, const char *key, bool always)
{
    for (size_t i = 0; i < value_count(list); i++)
        if (always || !value_get(value_at(list, i), key))
            value_set_new(value_at(list, i), key, VALUE_NIL);
}

static void add_nodes(struct value *snapshot, const struct value *reading, bool explains)
{
    struct value *nodes = value_get(reading, "nodes");
    int64_t workers = 0;
    for (size_t i = 0; i < value_count(nodes); i++) {
        const struct value *node = value_at(nodes, i);
        if (!same(value_get_str(node, "state"), "lost"))
            workers += value_get_int(node, "workers", 0);
        fill_nulls(value_get(node, "jobs"), "worker", false);
        fill_nulls(value_get(node, "jobs"), "explain", !explains);
    }
    value_set_int(snapshot, "workers", workers);
    value_set(snapshot, "nodes", nodes);
}

static void add_pool(struct value *snapshot, const struct value *reading)
{
    static const char *const unchanged[] = {"now_ms",   "scheduler",    "queued",     "running",
                                            "failures", "failures_cut", "dead_count", "dead"};
    for (size_t i = 0; i < COUNT_OF(unchanged); i++)
        value_set(snapshot, unchanged[i], value_get(reading, unchanged[i]));
    bool by_default = value_get_bool(value_get(reading, "census"), "explain_actions", true);
    bool explains = value_get_int(reading, "explain_actions", by_default);
    value_set_bool(snapshot, "explain_actions", explains);
    fill_nulls(value_get(snapshot, "failures"), "explain", !explains);
    backlog_add(snapshot, reading);
    add_nodes(snapshot, reading, explains);
    space_add(snapshot);
    value_set(snapshot, "series", series_build(snapshot->arena, reading));
}

struct value *snapshot_build(struct arena *arena, const struct value *reading)
{
    struct value *snapshot = value_new(arena, VALUE_MAP);
    add_redis(snapshot, reading);
    if (!value_get(reading, "error"))
        add_pool(snapshot, reading);
    health_judge(snapshot, reading);
    return snapshot;
}
