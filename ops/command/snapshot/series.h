/* The counts of each minute, as outcomes and percentiles. */
#pragma once

#include "ops/command/snapshot/reading.h"

enum { SERIES_MOST_PERIODS = 3 };

struct series_point {
    int64_t time_ms;         /* when its minute began */
    const int64_t *outcomes; /* for each of counters_statuses; borrowed from the reading */
    struct percentiles wait, run;
};

/* A number of minutes that end now. */
struct series_period {
    size_t minutes;
    struct percentiles wait, run;
};

struct series {
    struct series_point *points;
    size_t point_count;
    /* The last 5, 15 and 60 minutes, as far as the reading goes back. */
    struct series_period periods[SERIES_MOST_PERIODS];
    size_t period_count;
    struct trouble_counts recent; /* of the last five minutes */
};

struct series series_build(struct arena *arena, const struct pool_reading *reading);
