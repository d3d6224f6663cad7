#include "ops/command/dashboard/backlog.h"

static int64_t jobs_in(const struct value *count)
{
    const struct value *rows = value_get(count, "priorities");
    int64_t sum = 0;
    for (size_t i = 0; i < value_count(rows); i++)
        sum += value_get_int(value_at(rows, i), "queued", 0);
    return sum;
}

/* A census is a moment old at best, and must not contradict the queue's length. */
static const struct value *best_count(const struct value *reading)
{
    const struct value *census = value_get(reading, "census");
    const struct value *survey = value_get(reading, "survey");
    int64_t queued = value_get_int(reading, "queued", 0);
    if (!queued || (!value_get_bool(reading, "scheduler", false) && jobs_in(census) > queued))
        census = NULL;
    return value_get_bool(survey, "whole", false) || jobs_in(survey) > jobs_in(census) ? survey
                                                                                       : census;
}

static struct value *add_row(struct value *list, const struct value *row, int64_t now_ms,
                             int64_t first_ms)
{
    struct value *depth = value_push(list, value_new(list->arena, VALUE_MAP));
    int64_t since_ms = max_of(first_ms, value_get_int(row, "since_ms", now_ms));
    value_set(depth, "tenant", value_get(row, "tenant"));
    value_set(depth, "priority", value_get(row, "priority"));
    value_set_int(depth, "queued", value_get_int(row, "queued", 0));
    value_set_int(depth, "oldest_ms", max_of(0, now_ms - since_ms));
    return depth;
}

void backlog_add(struct value *snapshot, const struct value *reading)
{
    static const char *const names[] = {"interactive", "batch"};
    const struct value *count = best_count(reading);
    int64_t now_ms = value_get_int(reading, "now_ms", 0);
    int64_t queued = value_get_int(reading, "queued", 0);
    int64_t first_ms = value_get_int(value_get(reading, "survey"), "since_ms", -1);
    int64_t oldest_ms = first_ms < 0 ? 0 : max_of(0, now_ms - first_ms);

    struct value *priorities = value_set_new(snapshot, "priorities", VALUE_LIST);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct value *row =
            add_row(priorities, value_at(value_get(count, "priorities"), i), now_ms, first_ms);
        value_set_str(row, "priority", names[i]);
        oldest_ms = max_of(oldest_ms, value_get_int(row, "oldest_ms", 0));
    }
    struct value *tenants = value_set_new(snapshot, "tenants", VALUE_LIST);
    const struct value *rows = value_get(count, "tenants");
    for (size_t i = 0; i < value_count(rows); i++)
        add_row(tenants, value_at(rows, i), now_ms, first_ms);

    value_set_int(snapshot, "uncounted", max_of(0, queued - jobs_in(count)));
    if (queued && first_ms < 0 && !jobs_in(count))
        value_set_new(snapshot, "oldest_ms", VALUE_NIL);
    else
        value_set_int(snapshot, "oldest_ms", oldest_ms);
}
