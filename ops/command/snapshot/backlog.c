#include "ops/command/snapshot/backlog.h"

static int64_t jobs_in(const struct waiting_count *count)
{
    int64_t sum = 0;
    for (size_t i = 0; i < COUNTERS_PRIORITIES; i++)
        sum += count->priorities[i].queued;
    return sum;
}

/* A census is a moment old at best, and must not contradict the queue's length. */
static const struct waiting_count *best_count(const struct pool_reading *reading)
{
    static const struct waiting_count none = {
        .priorities = {{.since_ms = FIGURE_UNKNOWN}, {.since_ms = FIGURE_UNKNOWN}}};
    const struct waiting_count *census = &reading->census, *survey = &reading->survey;
    if (!reading->queued || (!reading->has_scheduler && jobs_in(census) > reading->queued))
        census = &none;
    return survey->whole || jobs_in(survey) > jobs_in(census) ? survey : census;
}

static struct backlog_row row_of(const struct waiting_group *group, int64_t now_ms,
                                 int64_t first_ms)
{
    int64_t since_ms = max_of(first_ms, figure_or(group->since_ms, now_ms));
    return (struct backlog_row){group->tenant, group->priority, group->queued, group->held,
                                max_of(0, now_ms - since_ms)};
}

struct pool_backlog backlog_build(struct arena *arena, const struct pool_reading *reading)
{
    const struct waiting_count *count = best_count(reading);
    int64_t now_ms = reading->now_ms, first_ms = figure_or(reading->survey.since_ms, -1);
    struct pool_backlog backlog = {
        .tenants = arena_alloc(arena, count->tenant_count * sizeof *backlog.tenants),
        .tenant_count = count->tenant_count,
        .uncounted = max_of(0, reading->queued - jobs_in(count)),
        .oldest_ms = first_ms < 0 ? 0 : max_of(0, now_ms - first_ms),
    };
    for (size_t i = 0; i < COUNTERS_PRIORITIES; i++) {
        backlog.priorities[i] = row_of(&count->priorities[i], now_ms, first_ms);
        backlog.priorities[i].priority = counters_priorities[i];
        backlog.oldest_ms = max_of(backlog.oldest_ms, backlog.priorities[i].oldest_ms);
    }
    for (size_t i = 0; i < count->tenant_count; i++)
        backlog.tenants[i] = row_of(&count->tenants[i], now_ms, first_ms);
    if (reading->queued && first_ms < 0 && !jobs_in(count))
        backlog.oldest_ms = FIGURE_UNKNOWN;
    return backlog;
}
