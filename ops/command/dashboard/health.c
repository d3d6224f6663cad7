#include "ops/command/dashboard/health.h"

#include <inttypes.h>

#include "ops/command/dashboard/series.h"
#include "ops/command/dashboard/space.h"

enum {
    SLOW_WAIT_MS = 10000,
    FRESH_LETTER_MS = 5 * 60 * 1000,
    FRESH_REPORT_MS = 5 * 60 * 1000,
    TIGHT_PERCENT = 80,
    FULL_PERCENT = 95,
};

struct evidence {
    struct arena *arena;
    const struct value *snapshot, *reading;
};

static const char *no_scheduler(const struct evidence *it)
{
    return value_get_bool(it->snapshot, "scheduler", false)
               ? NULL
               : "No scheduler is active, so no job will start.";
}

static const char *no_workers(const struct evidence *it)
{
    const struct value *nodes = value_get(it->snapshot, "nodes");
    for (size_t i = 0; i < value_count(nodes); i++)
        if (same(value_get_str(value_at(nodes, i), "state"), "up"))
            return NULL;
    return "No node is taking jobs, so no job will start.";
}

static const char *evicting(const struct evidence *it)
{
    const char *policy = value_get_str(it->reading, "policy");
    return policy && (starts_with(policy, "allkeys-") || starts_with(policy, "volatile-"))
               ? "Redis may evict waiting jobs; set its maxmemory-policy to noeviction."
               : NULL;
}

static const char *memory_between(const struct evidence *it, int64_t least, int64_t below)
{
    int64_t most = value_get_int(it->reading, "max_bytes", 0);
    int64_t percent = most ? value_get_int(it->reading, "used_bytes", 0) * 100 / most : 0;
    if (percent < least || percent >= below)
        return NULL;
    return arena_printf(it->arena,
                        "Redis uses %" PRId64 " %% of its memory; when full, it refuses new jobs.",
                        percent);
}

static const char *memory_full(const struct evidence *it)
{
    return memory_between(it, FULL_PERCENT, INT64_MAX);
}

static const char *memory_tight(const struct evidence *it)
{
    return memory_between(it, TIGHT_PERCENT, FULL_PERCENT);
}

/* Nodes share one store, so a state is told once, by the first node that finds it. */
static const char *store_in(const struct evidence *it, const char *state, const char *news)
{
    const struct value *nodes = value_get(it->snapshot, "nodes"), *first = NULL;
    int others = 0;
    for (size_t i = 0; i < value_count(nodes); i++) {
        if (!same(value_get_str(value_get(value_at(nodes, i), "store"), "state"), state))
            continue;
        others += first != NULL;
        first = first ? first : value_at(nodes, i);
    }
    if (!first)
        return NULL;
    return arena_printf(it->arena, "%s on node %s%s: %s.", news, value_get_str(first, "name"),
                        others ? arena_printf(it->arena, " and %d more", others) : "",
                        space_describe(it->arena, value_get(first, "store")));
}

static const char *store_broken(const struct evidence *it)
{
    return store_in(it, "error", "The store cannot be examined");
}

static const char *store_full(const struct evidence *it)
{
    return store_in(it, "full", "The store's disk is full or nearly so");
}

static const char *store_low(const struct evidence *it)
{
    return store_in(it, "low", "The store's disk is running out of room");
}

static const char *store_unwatched(const struct evidence *it)
{
    const struct value *nodes = value_get(it->snapshot, "nodes");
    int64_t now_ms = value_get_int(it->snapshot, "now_ms", 0);
    for (size_t i = 0; i < value_count(nodes); i++) {
        const struct value *node = value_at(nodes, i);
        if (now_ms - value_get_int(value_get(node, "store"), "time_ms", now_ms) > FRESH_REPORT_MS)
            return arena_printf(it->arena,
                                "Node %s has not reported on the store for five minutes.",
                                value_get_str(node, "name"));
    }
    return NULL;
}

static const char *lost_nodes(const struct evidence *it)
{
    AUTO_BUFFER struct buffer names = {0};
    const struct value *nodes = value_get(it->snapshot, "nodes");
    int lost = 0;
    for (size_t i = 0; i < value_count(nodes); i++)
        if (same(value_get_str(value_at(nodes, i), "state"), "lost"))
            buffer_printf(&names, "%s%s", lost++ ? ", " : "",
                          value_get_str(value_at(nodes, i), "name"));
    if (!lost)
        return NULL;
    return arena_printf(it->arena, "%s %s stopped answering.", lost == 1 ? "Node" : "Nodes",
                        names.data);
}

static const char *slow_queue(const struct evidence *it)
{
    int64_t ms = value_get_int(value_at(value_get(it->snapshot, "priorities"), 0), "oldest_ms", 0);
    if (ms < SLOW_WAIT_MS)
        return NULL;
    return arena_printf(it->arena, "An interactive job has been waiting for %" PRId64 " s.",
                        ms / 1000);
}

static const char *recent_jobs(const struct evidence *it, const char *field, const char *fate)
{
    int64_t count = series_recent(it->arena, it->reading, field);
    if (!count)
        return NULL;
    return arena_printf(it->arena, "In the last five minutes, %" PRId64 " %s %s.", count,
                        count == 1 ? "job" : "jobs", fate);
}

static const char *internal_errors(const struct evidence *it)
{
    return recent_jobs(it, "jobs:internal_error", "failed through a fault of the pool");
}

static const char *overloaded(const struct evidence *it)
{
    return recent_jobs(it, "errors:overloaded", "found the queue full");
}

static const char *expired(const struct evidence *it)
{
    return recent_jobs(it, "errors:expired", "expired before starting");
}

static const char *dead_letters(const struct evidence *it)
{
    int64_t newest_ms = value_get_int(value_at(value_get(it->snapshot, "dead"), 0), "time_ms", 0);
    return value_get_int(it->snapshot, "now_ms", 0) - newest_ms < FRESH_LETTER_MS
               ? "In the last five minutes, a job became a dead letter."
               : NULL;
}

/* Each returns a sentence, or NULL if all is well. */
static const struct {
    const char *level;
    const char *(*find)(const struct evidence *it);
} rules[] = {
    {"error", no_scheduler},      {"error", no_workers},        {"error", evicting},
    {"error", memory_full},       {"error", store_broken},      {"error", store_full},
    {"warning", store_low},       {"warning", store_unwatched}, {"warning", lost_nodes},
    {"warning", internal_errors}, {"warning", slow_queue},      {"warning", overloaded},
    {"warning", expired},         {"warning", memory_tight},    {"warning", dead_letters},
};

static void add_problem(struct value *snapshot, const char *level, const char *text)
{
    if (!text)
        return;
    struct value *problem =
        value_push(value_get(snapshot, "problems"), value_new(snapshot->arena, VALUE_MAP));
    value_set_str(problem, "level", level);
    value_set_str(problem, "text", text);
    if (same(level, "error"))
        value_set_bool(snapshot, "healthy", false);
}

void health_judge(struct value *snapshot, const struct value *reading)
{
    struct evidence evidence = {snapshot->arena, snapshot, reading};
    const char *error = value_get_str(reading, "error");
    value_set_bool(snapshot, "healthy", true);
    value_set_new(snapshot, "problems", VALUE_LIST);
    if (error)
        add_problem(snapshot, "error",
                    arena_printf(snapshot->arena, "Redis cannot be read: %s", error));
    for (size_t i = 0; !error && i < COUNT_OF(rules); i++)
        add_problem(snapshot, rules[i].level, rules[i].find(&evidence));
}
