/* Percentiles from the narrow buckets that common/redis/lua/_2_stats.lua fills. */
#pragma once

#include "common/base/value.h"

/* The times of one or more minutes. Start from {arena}. */
struct timings {
    struct arena *arena;
    struct timing_bucket *buckets;
    size_t count, room;
    int64_t total; /* how many times they hold */
};

/* Adds the times called `name`, "wait" or "run", from the counts of a minute. */
void timings_add(struct timings *timings, const struct value *counts, const char *name,
                 const struct value *bounds);

/*
 * The time that `percent` of them do not exceed. It is the mean of a bucket, and so is within 8 %
 * and never above the slowest. There must be at least one time.
 */
int64_t timings_percentile(const struct timings *timings, int percent);

/* The count in a bucket of the wide histogram `name`; the overflow follows the last bound. */
int64_t timings_wide_bucket(const struct value *counts, const char *name,
                            const struct value *bounds, size_t index);
