#include "ops/command/snapshot/series.h"

enum { RECENT_MINUTES = 5 };

static void add_points(struct series *series, struct arena *arena,
                       const struct pool_reading *reading)
{
    int64_t first = reading->now_ms / reading->step_ms - (int64_t)reading->minute_count + 1;
    series->point_count = reading->minute_count;
    series->points = arena_alloc(arena, series->point_count * sizeof *series->points);
    for (size_t i = 0; i < series->point_count; i++) {
        const struct minute_counts *minute = &reading->minutes[i];
        series->points[i] = (struct series_point){
            .time_ms = (first + (int64_t)i) * reading->step_ms,
            .outcomes = minute->outcomes,
            .wait = timings_percentiles(&minute->wait),
            .run = timings_percentiles(&minute->run),
        };
    }
}

static void add_periods(struct series *series, struct arena *arena,
                        const struct pool_reading *reading)
{
    static const size_t lengths[SERIES_MOST_PERIODS] = {RECENT_MINUTES, 15, 60};
    struct timings wait = {arena}, run = {arena};
    size_t taken = 0;
    for (size_t i = 0; i < COUNT_OF(lengths) && lengths[i] <= reading->minute_count; i++) {
        for (; taken < lengths[i]; taken++) {
            const struct minute_counts *minute =
                &reading->minutes[reading->minute_count - 1 - taken];
            timings_merge(&wait, &minute->wait);
            timings_merge(&run, &minute->run);
        }
        series->periods[series->period_count++] =
            (struct series_period){taken, timings_percentiles(&wait), timings_percentiles(&run)};
    }
}

static struct trouble_counts recent_troubles(const struct pool_reading *reading)
{
    struct trouble_counts sum = {0};
    size_t count = reading->minute_count;
    for (size_t i = count > RECENT_MINUTES ? count - RECENT_MINUTES : 0; i < count; i++) {
        const struct trouble_counts *troubles = &reading->minutes[i].troubles;
        sum.internal_errors += troubles->internal_errors;
        sum.overloaded += troubles->overloaded;
        sum.expired += troubles->expired;
    }
    return sum;
}

struct series series_build(struct arena *arena, const struct pool_reading *reading)
{
    struct series series = {.recent = recent_troubles(reading)};
    add_points(&series, arena, reading);
    add_periods(&series, arena, reading);
    return series;
}
