#include "ops/command/dashboard/series.h"

#include "ops/command/dashboard/timings.h"

enum { RECENT_MINUTES = 5 };

const char *const series_statuses[] = {"ok",        "error",    "timeout",        "out_of_memory",
                                       "cancelled", "rejected", "internal_error", NULL};

static struct value *percentiles(const struct timings *timings)
{
    static const int wanted[] = {50, 95, 99};
    struct value *map = value_new(timings->arena, timings->total ? VALUE_MAP : VALUE_NIL);
    for (size_t i = 0; timings->total && i < COUNT_OF(wanted); i++)
        value_set_int(map, arena_printf(timings->arena, "p%d", wanted[i]),
                      timings_percentile(timings, wanted[i]));
    return map;
}

/* Sets the times called `name` in each point, and in each period, all of which end now. */
static void add_times(struct value *series, const struct value *reading, const char *name)
{
    struct arena *arena = series->arena;
    const struct value *minutes = value_get(reading, "minutes");
    const struct value *bounds = value_get(reading, "bounds_ms");
    const char *key = arena_printf(arena, "%s_ms", name);
    struct timings all = {arena};
    size_t next = 0;
    for (size_t taken = 1; taken <= value_count(minutes); taken++) {
        size_t at = value_count(minutes) - taken;
        const struct value *counts = value_pairs(arena, value_at(minutes, at));
        struct timings minute = {arena};
        timings_add(&minute, counts, name, bounds);
        timings_add(&all, counts, name, bounds);
        value_set(value_at(value_get(series, "points"), at), key, percentiles(&minute));
        struct value *period = value_at(value_get(series, "periods"), next);
        if (value_get_int(period, "minutes", 0) != (int64_t)taken)
            continue;
        next++;
        struct value *figures = value_set(period, key, percentiles(&all));
        if (all.total) {
            value_set_int(figures, "max", timings_percentile(&all, 100));
            value_set_int(figures, "count", all.total);
        }
    }
}

static void add_periods(struct value *series, size_t minutes)
{
    static const size_t lengths[] = {RECENT_MINUTES, 15, 60};
    struct value *periods = value_set_new(series, "periods", VALUE_LIST);
    for (size_t i = 0; i < COUNT_OF(lengths) && lengths[i] <= minutes; i++)
        value_set_int(value_push(periods, value_new(series->arena, VALUE_MAP)), "minutes",
                      (int64_t)lengths[i]);
}

struct value *series_build(struct arena *arena, const struct value *reading)
{
    const struct value *minutes = value_get(reading, "minutes");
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
    }
    add_periods(series, value_count(minutes));
    add_times(series, reading, "wait");
    add_times(series, reading, "run");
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
