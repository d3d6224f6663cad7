#include "ops/dashboard/snapshot.h"

#include "ops/dashboard/health.h"
#include "ops/dashboard/series.h"

static void add_redis(struct value *snapshot, const struct value *reading)
{
    static const char *const sizes[] = {"used_bytes", "max_bytes", "reply_bytes"};
    struct value *redis = value_set_new(snapshot, "redis", VALUE_MAP);
    struct value *error = value_get(reading, "error");
    value_set_bool(redis, "up", !error);
    value_set(redis, "error", error ? error : value_new(snapshot->arena, VALUE_NIL));
    for (size_t i = 0; !error && i < COUNT_OF(sizes); i++)
        value_set_int(redis, sizes[i], value_get_int(reading, sizes[i], 0));
}

static struct value *add_depth(struct value *list, const struct value *row, int64_t now_ms)
{
    struct value *depth = value_push(list, value_new(list->arena, VALUE_MAP));
    value_set(depth, "tenant", value_get(row, "tenant"));
    value_set(depth, "priority", value_get(row, "priority"));
    value_set_int(depth, "queued", value_get_int(row, "queued", 0));
    value_set_int(depth, "oldest_ms", max_of(0, now_ms - value_get_int(row, "since_ms", now_ms)));
    return depth;
}

static void add_depths(struct value *snapshot, const struct value *reading)
{
    static const char *const names[] = {"interactive", "batch"};
    int64_t now_ms = value_get_int(reading, "now_ms", 0);
    /* The scheduler's census is a moment old, and must not contradict an empty queue. */
    const struct value *census =
        value_get_int(reading, "queued", 0) ? value_get(reading, "census") : NULL;
    struct value *priorities = value_set_new(snapshot, "priorities", VALUE_LIST);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct value *row = value_at(value_get(census, "priorities"), i);
        value_set_str(add_depth(priorities, row, now_ms), "priority", names[i]);
    }
    struct value *tenants = value_set_new(snapshot, "tenants", VALUE_LIST);
    const struct value *rows = value_get(census, "tenants");
    for (size_t i = 0; i < value_count(rows); i++)
        add_depth(tenants, value_at(rows, i), now_ms);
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
    static const char *const unchanged[] = {"now_ms",   "scheduler",  "queued", "running",
                                            "failures", "dead_count", "dead"};
    for (size_t i = 0; i < COUNT_OF(unchanged); i++)
        value_set(snapshot, unchanged[i], value_get(reading, unchanged[i]));
    bool by_default = value_get_bool(value_get(reading, "census"), "explain_actions", true);
    bool explains = value_get_int(reading, "explain_actions", by_default);
    value_set_bool(snapshot, "explain_actions", explains);
    fill_nulls(value_get(snapshot, "failures"), "explain", !explains);
    add_depths(snapshot, reading);
    add_nodes(snapshot, reading, explains);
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
