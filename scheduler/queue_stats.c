#include "scheduler/queue_stats.h"

#include <stdlib.h>

#include "common/protocol/wire.h"

enum { LISTED_TENANTS = 50, REST_FACTOR = 100, LONGEST_REST_US = 5 * 1000 * 1000 };

static const char *const priority_names[PRIORITY_COUNT] = {"interactive", "batch"};

struct queue_depth {
    const char *tenant; /* NULL for all together */
    enum priority priority;
    int64_t queued, held;
    const char *oldest; /* an entry id; for all together, of a job that is not held */
};

struct queue_stats {
    int64_t time_ms;
    bool explain_actions; /* the scheduler's setting */
    struct queue_depth totals[PRIORITY_COUNT];
    struct queue_depth **tenants; /* the deepest first */
    size_t tenant_count;
};

struct queue_counter {
    struct arena *arena;
    struct queue_stats *stats;
    struct table seen[PRIORITY_COUNT]; /* the depths, by tenant */
    size_t room;
};

static struct queue_depth *depth_of(struct queue_counter *counter, const struct ticket *ticket)
{
    struct queue_stats *stats = counter->stats;
    struct table *seen = &counter->seen[ticket->priority];
    struct queue_depth *depth = table_get(seen, ticket->tenant->name);
    if (depth)
        return depth;
    depth = arena_alloc(counter->arena, sizeof *depth);
    *depth = (struct queue_depth){ticket->tenant->name, ticket->priority};
    table_put(seen, depth->tenant, depth);
    stats->tenants = arena_extend(counter->arena, stats->tenants, stats->tenant_count,
                                  &counter->room, sizeof(struct queue_depth *));
    return stats->tenants[stats->tenant_count++] = depth;
}

/* Jobs are visited in the order of their arrival, so the first of a kind is its oldest. */
static void visit(void *item, void *context)
{
    const struct queued *queued = item;
    struct queue_counter *counter = context;
    if (queued->ticket.state == TICKET_RUNNING)
        return;
    struct queue_depth *total = &counter->stats->totals[queued->ticket.priority];
    struct queue_depth *own = depth_of(counter, &queued->ticket);
    bool held = policy_is_held(&queued->ticket);
    total->queued++;
    total->held += held;
    if (!total->oldest && !held)
        total->oldest = queued->entry;
    own->held += held;
    if (own->queued++ == 0)
        own->oldest = queued->entry;
}

static int deepest_first(const void *one, const void *other)
{
    const struct queue_depth *a = *(struct queue_depth *const *)one;
    const struct queue_depth *b = *(struct queue_depth *const *)other;
    return (a->queued < b->queued) - (a->queued > b->queued);
}

static void count(struct queue_stats *stats, struct arena *arena, const struct table *queued)
{
    struct queue_counter counter = {.arena = arena, .stats = stats};
    table_each(queued, visit, &counter);
    for (int priority = 0; priority < PRIORITY_COUNT; priority++) {
        stats->totals[priority].priority = priority;
        table_free(&counter.seen[priority]);
    }
    if (stats->tenant_count)
        qsort(stats->tenants, stats->tenant_count, sizeof(struct queue_depth *), deepest_first);
}

static void add_row(struct value *list, const struct queue_depth *depth)
{
    struct value *row = value_push(list, value_new(list->arena, VALUE_MAP));
    value_set_str(row, "tenant", depth->tenant);
    value_set_str(row, "priority", priority_names[depth->priority]);
    value_set_int(row, "queued", depth->queued);
    value_set_int(row, "held", depth->held);
    if (depth->oldest)
        value_set_int(row, "since_ms", entry_id_ms(depth->oldest));
}

static void encode(struct buffer *out, const struct queue_stats *stats)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *map = value_new(&arena, VALUE_MAP);
    value_set_int(map, "time_ms", stats->time_ms);
    value_set_bool(map, "explain_actions", stats->explain_actions);
    struct value *priorities = value_set_new(map, "priorities", VALUE_LIST);
    for (int priority = 0; priority < PRIORITY_COUNT; priority++)
        add_row(priorities, &stats->totals[priority]);
    struct value *tenants = value_set_new(map, "tenants", VALUE_LIST);
    for (size_t i = 0; i < stats->tenant_count && i < LISTED_TENANTS; i++)
        add_row(tenants, stats->tenants[i]);
    wire_encode(out, map);
}

void queue_stats_take(const struct dispatch *dispatch, int64_t *due_us, struct buffer *out)
{
    int64_t began_us = monotonic_us();
    if (began_us < *due_us)
        return;
    AUTO_ARENA struct arena arena = {0};
    struct queue_stats stats = {
        .time_ms = (began_us + dispatch->lease->redis_clock_us) / 1000,
        .explain_actions = dispatch->lease->settings->explain_actions,
    };
    count(&stats, &arena, &dispatch->queued);
    encode(out, &stats);
    *due_us = began_us + min_of((monotonic_us() - began_us) * REST_FACTOR, LONGEST_REST_US);
}
