#include "scheduler/queue_stats.h"

#include <stdlib.h>

#include "common/protocol/wire.h"

enum { LISTED_TENANTS = 50, REST_FACTOR = 100, LONGEST_REST_US = 5 * 1000 * 1000 };

static const char *const priority_names[PRIORITY_COUNT] = {"interactive", "batch"};

struct depth {
    const char *tenant; /* NULL for all together */
    enum priority priority;
    int64_t queued;
    const char *oldest; /* an entry id */
};

struct queue_stats {
    struct arena *arena;
    struct depth totals[PRIORITY_COUNT];
    struct table seen[PRIORITY_COUNT];
    struct depth *depths;
    size_t count, room;
};

/* Jobs are visited in the order of their arrival, so the first of a kind is its oldest. */
static void visit(void *item, void *context)
{
    struct queued *queued = item;
    struct queue_stats *census = context;
    if (queued->ticket.state == TICKET_RUNNING)
        return;
    enum priority priority = queued->ticket.priority;
    const struct tenant *tenant = queued->ticket.tenant;
    if (census->totals[priority].queued++ == 0)
        census->totals[priority].oldest = queued->entry;
    if (table_get(&census->seen[priority], tenant->name))
        return;
    table_put(&census->seen[priority], tenant->name, queued);
    census->depths = arena_extend(census->arena, census->depths, census->count, &census->room,
                                  sizeof *census->depths);
    census->depths[census->count++] =
        (struct depth){tenant->name, priority, tenant->waiting[priority], queued->entry};
}

static int deepest_first(const void *one, const void *other)
{
    const struct depth *a = one, *b = other;
    return (a->queued < b->queued) - (a->queued > b->queued);
}

static void add_row(struct value *list, const struct depth *depth)
{
    struct value *row = value_push(list, value_new(list->arena, VALUE_MAP));
    value_set_str(row, "tenant", depth->tenant);
    value_set_str(row, "priority", priority_names[depth->priority]);
    value_set_int(row, "queued", depth->queued);
    if (depth->oldest)
        value_set_int(row, "since_ms", strtoll(depth->oldest, NULL, 10));
}

void queue_stats_take(struct scheduler *scheduler, struct buffer *out)
{
    int64_t began_us = monotonic_us();
    if (!scheduler->caught_up || began_us < scheduler->next_census_us)
        return;
    AUTO_ARENA struct arena arena = {0};
    struct queue_stats census = {.arena = &arena};
    table_each(&scheduler->queued, visit, &census);
    if (census.count)
        qsort(census.depths, census.count, sizeof *census.depths, deepest_first);

    struct value *report = value_new(&arena, VALUE_MAP);
    value_set_int(report, "time_ms", (began_us + scheduler->redis_clock_us) / 1000);
    value_set_bool(report, "explain_actions", scheduler->settings->explain_actions);
    struct value *priorities = value_set_new(report, "priorities", VALUE_LIST);
    for (int priority = 0; priority < PRIORITY_COUNT; priority++) {
        census.totals[priority].priority = priority;
        add_row(priorities, &census.totals[priority]);
        table_clear(&census.seen[priority], NULL);
    }
    struct value *tenants = value_set_new(report, "tenants", VALUE_LIST);
    for (size_t i = 0; i < census.count && i < LISTED_TENANTS; i++)
        add_row(tenants, &census.depths[i]);
    wire_encode(out, report);
    scheduler->next_census_us =
        began_us + min_of((monotonic_us() - began_us) * REST_FACTOR, LONGEST_REST_US);
}
