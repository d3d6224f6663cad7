#include "ops/dashboard/series.h"

#include <stdio.h>

#include "common/log.h"

enum { RECENT_MINUTES = 5 };

const char *const series_statuses[] = {"ok",        "error",    "timeout",        "out_of_memory",
                                       "cancelled", "rejected", "internal_error", NULL};

int64_t series_bucket(const struct value *counts, const char *name, const struct value *bounds,
                      size_t index)
{
    char field[64];
    const struct value *bound = value_at(bounds, index);
    snprintf(field, sizeof field, "%s:%s", name, bound ? DECIMAL(value_int(bound, 0)) : "inf");
    return value_get_int(counts, field, 0);
}

/* Interpolates within a bucket, as Prometheus does. The overflow reads as the last bound. */
static int64_t percentile(const int64_t *buckets, const struct value *bounds, double rank)
{
    int64_t lower = 0;
    for (size_t i = 0; i < value_count(bounds); i++) {
        int64_t upper = value_int(value_at(bounds, i), 0);
        if (rank <= (double)buckets[i])
            return lower + (int64_t)((double)(upper - lower) * rank / (double)buckets[i] + 0.5);
        rank -= (double)buckets[i];
        lower = upper;
    }
    return lower;
}

static struct value *percentiles(struct arena *arena, const struct value *counts, const char *name,
                                 const struct value *bounds)
{
    static const struct {
        const char *key;
        double share;
    } wanted[] = {{"p50", 0.5}, {"p95", 0.95}, {"p99", 0.99}};
    int64_t *buckets = arena_alloc(arena, (value_count(bounds) + 1) * sizeof *buckets), total = 0;
    for (size_t i = 0; i <= value_count(bounds); i++)
        total += buckets[i] = series_bucket(counts, name, bounds, i);
    struct value *map = value_new(arena, total ? VALUE_MAP : VALUE_NIL);
    for (size_t i = 0; total && i < COUNT_OF(wanted); i++)
        value_set_int(map, wanted[i].key,
                      percentile(buckets, bounds, wanted[i].share * (double)total));
    return map;
}

struct value *series_build(struct arena *arena, const struct value *reading)
{
    const struct value *minutes = value_get(reading, "minutes");
    const struct value *bounds = value_get(reading, "bounds_ms");
    int64_t step_ms = value_get_int(reading, "step_ms", 1);
    int64_t first =
        value_get_int(reading, "now_ms", 0) / step_ms - (int64_t)value_count(minutes) + 1;
    struct value *series = value_new(arena, VALUE_MAP);
    value_set_int(series, "step_ms", step_ms);
    struct value *points = value_set_new(series, "points", VALUE_LIST);
    for (size_t i = 0; i < value_count(minutes); i++) {
        const struct value *counts = value_pairs(arena, value_at(minutes, i));
        struct value *point = value_push(points, value_new(arena, VALUE_MAP));
        value_set_int(point, "time_ms", (first + (int64_t)i) * step_ms);
        struct value *outcomes = value_set_new(point, "outcomes", VALUE_MAP);
        for (const char *const *status = series_statuses; *status; status++)
            value_set_int(outcomes, *status,
                          value_get_int(counts, arena_printf(arena, "jobs:%s", *status), 0));
        value_set(point, "wait_ms", percentiles(arena, counts, "wait", bounds));
        value_set(point, "run_ms", percentiles(arena, counts, "run", bounds));
    }
    return series;
}

int64_t series_recent(struct arena *arena, const struct value *reading, const char *field)
{
    const struct value *minutes = value_get(reading, "minutes");
    size_t count = value_count(minutes);
    int64_t sum = 0;
    for (size_t i = count > RECENT_MINUTES ? count - RECENT_MINUTES : 0; i < count; i++)
        sum += value_get_int(value_pairs(arena, value_at(minutes, i)), field, 0);
    return sum;
}
