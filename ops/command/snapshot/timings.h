/* Many times, kept in buckets, and their percentiles. */
#pragma once

#include "common/base/arena.h"

struct timing_bucket {
    int64_t least_ms, count;
    int64_t excess_ms; /* the sum of how far its times lie above the least */
};

/* Start from {arena}. */
struct timings {
    struct arena *arena;
    struct timing_bucket *buckets;
    size_t count, room;
    int64_t total; /* how many times they hold */
};

/* Each is the mean of a bucket, and so is within 8 % and never above the slowest. */
struct percentiles {
    int64_t count; /* with no times, the rest means nothing */
    int64_t p50, p95, p99, max;
};

void timings_add(struct timings *timings, struct timing_bucket bucket);
void timings_merge(struct timings *timings, const struct timings *more);
struct percentiles timings_percentiles(const struct timings *timings);
