#include "ops/command/snapshot/health.h"

#include <inttypes.h>

enum {
    SLOW_WAIT_MS = 10000,
    FRESH_LETTER_MS = 5 * 60 * 1000,
    FRESH_REPORT_MS = 5 * 60 * 1000,
    TIGHT_PERCENT = 80,
    FULL_PERCENT = 95,
};

const char *const health_levels[] = {"error", "warning"};

struct evidence {
    struct arena *arena;
    const struct pool_reading *reading;
    const struct pool_backlog *backlog;
    const struct trouble_counts *recent;
};

static const char *no_scheduler(const struct evidence *it)
{
    return it->reading->has_scheduler ? NULL : "No scheduler is active, so no job will start.";
}

static const char *no_workers(const struct evidence *it)
{
    for (size_t i = 0; i < it->reading->node_count; i++)
        if (it->reading->nodes[i].presence == PRESENCE_UP)
            return NULL;
    return "No node is taking jobs, so no job will start.";
}

static const char *evicting(const struct evidence *it)
{
    const char *policy = it->reading->eviction_policy;
    return policy && (starts_with(policy, "allkeys-") || starts_with(policy, "volatile-"))
               ? "Redis may evict waiting jobs; set its maxmemory-policy to noeviction."
               : NULL;
}

static const char *memory_between(const struct evidence *it, int64_t least, int64_t below)
{
    int64_t most = it->reading->max_bytes;
    int64_t percent = most ? it->reading->used_bytes * 100 / most : 0;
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
static const char *store_in(const struct evidence *it, enum space_state state, const char *news)
{
    const struct listed_node *first = NULL;
    int others = 0;
    for (size_t i = 0; i < it->reading->node_count; i++) {
        const struct listed_node *node = &it->reading->nodes[i];
        if (!node->store || node->store->state != state)
            continue;
        others += first != NULL;
        first = first ? first : node;
    }
    if (!first)
        return NULL;
    return arena_printf(it->arena, "%s on node %s%s: %s.", news, first->name,
                        others ? arena_printf(it->arena, " and %d more", others) : "",
                        space_describe(it->arena, first->store));
}

static const char *store_broken(const struct evidence *it)
{
    return store_in(it, SPACE_ERROR, "The store cannot be examined");
}

static const char *store_full(const struct evidence *it)
{
    return store_in(it, SPACE_FULL, "The store's disk is full or nearly so");
}

static const char *store_low(const struct evidence *it)
{
    return store_in(it, SPACE_LOW, "The store's disk is running out of room");
}

static const char *store_unwatched(const struct evidence *it)
{
    int64_t now_ms = it->reading->now_ms;
    for (size_t i = 0; i < it->reading->node_count; i++) {
        const struct listed_node *node = &it->reading->nodes[i];
        if (node->store && now_ms - figure_or(node->store->time_ms, now_ms) > FRESH_REPORT_MS)
            return arena_printf(
                it->arena, "Node %s has not reported on the store for five minutes.", node->name);
    }
    return NULL;
}

static const char *lost_nodes(const struct evidence *it)
{
    AUTO_BUFFER struct buffer names = {0};
    int lost = 0;
    for (size_t i = 0; i < it->reading->node_count; i++)
        if (it->reading->nodes[i].presence == PRESENCE_LOST)
            buffer_printf(&names, "%s%s", lost++ ? ", " : "", it->reading->nodes[i].name);
    if (!lost)
        return NULL;
    return arena_printf(it->arena, "%s %s stopped answering.", lost == 1 ? "Node" : "Nodes",
                        names.data);
}

static const char *slow_queue(const struct evidence *it)
{
    int64_t ms = it->backlog->priorities[0].oldest_ms;
    if (ms < SLOW_WAIT_MS)
        return NULL;
    return arena_printf(it->arena, "An interactive job has been waiting for %" PRId64 " s.",
                        ms / 1000);
}

static const char *recent_jobs(const struct evidence *it, int64_t count, const char *fate)
{
    if (!count)
        return NULL;
    return arena_printf(it->arena, "In the last five minutes, %" PRId64 " %s %s.", count,
                        count == 1 ? "job" : "jobs", fate);
}

static const char *internal_errors(const struct evidence *it)
{
    return recent_jobs(it, it->recent->internal_errors, "failed through a fault of the pool");
}

static const char *overloaded(const struct evidence *it)
{
    return recent_jobs(it, it->recent->overloaded, "found the queue full");
}

static const char *expired(const struct evidence *it)
{
    return recent_jobs(it, it->recent->expired, "expired before starting");
}

static const char *dead_letters(const struct evidence *it)
{
    int64_t newest_ms = it->reading->letter_count ? it->reading->letters[0].time_ms : 0;
    return it->reading->now_ms - newest_ms < FRESH_LETTER_MS
               ? "In the last five minutes, a job became a dead letter."
               : NULL;
}

/* Each returns a sentence, or NULL if all is well. */
static const struct {
    enum health_level level;
    const char *(*find)(const struct evidence *it);
} rules[] = {
    {HEALTH_ERROR, no_scheduler},   {HEALTH_ERROR, no_workers},
    {HEALTH_ERROR, evicting},       {HEALTH_ERROR, memory_full},
    {HEALTH_ERROR, store_broken},   {HEALTH_ERROR, store_full},
    {HEALTH_WARNING, store_low},    {HEALTH_WARNING, store_unwatched},
    {HEALTH_WARNING, lost_nodes},   {HEALTH_WARNING, internal_errors},
    {HEALTH_WARNING, slow_queue},   {HEALTH_WARNING, overloaded},
    {HEALTH_WARNING, expired},      {HEALTH_WARNING, memory_tight},
    {HEALTH_WARNING, dead_letters},
};

static void add_problem(struct health *health, enum health_level level, const char *text)
{
    if (!text)
        return;
    health->problems[health->problem_count++] = (struct health_problem){level, text};
    health->healthy &= level != HEALTH_ERROR;
}

struct health health_judge(struct arena *arena, const struct pool_reading *reading,
                           const struct pool_backlog *backlog, const struct series *series)
{
    const struct evidence evidence = {arena, reading, backlog, &series->recent};
    struct health health = {true, arena_alloc(arena, COUNT_OF(rules) * sizeof *health.problems)};
    if (reading->error)
        add_problem(&health, HEALTH_ERROR,
                    arena_printf(arena, "Redis cannot be read: %s", reading->error));
    for (size_t i = 0; !reading->error && i < COUNT_OF(rules); i++)
        add_problem(&health, rules[i].level, rules[i].find(&evidence));
    return health;
}
