#include "ops/command/snapshot/timings.h"

#include <string.h>

/* Buckets stay in order. There are a few hundred at most. */
void timings_add(struct timings *timings, struct timing_bucket bucket)
{
    size_t at = 0;
    while (at < timings->count && timings->buckets[at].least_ms < bucket.least_ms)
        at++;
    timings->total += bucket.count;
    if (at < timings->count && timings->buckets[at].least_ms == bucket.least_ms) {
        timings->buckets[at].count += bucket.count;
        timings->buckets[at].excess_ms += bucket.excess_ms;
        return;
    }
    timings->buckets = arena_extend(timings->arena, timings->buckets, timings->count,
                                    &timings->room, sizeof bucket);
    memmove(&timings->buckets[at + 1], &timings->buckets[at],
            (timings->count++ - at) * sizeof bucket);
    timings->buckets[at] = bucket;
}

void timings_merge(struct timings *timings, const struct timings *more)
{
    for (size_t i = 0; i < more->count; i++)
        timings_add(timings, more->buckets[i]);
}

static int64_t percentile(const struct timings *timings, int percent)
{
    const struct timing_bucket *bucket = timings->buckets;
    for (int64_t rank = (timings->total * percent + 99) / 100; rank > bucket->count; bucket++)
        rank -= bucket->count;
    return bucket->least_ms + bucket->excess_ms / bucket->count;
}

struct percentiles timings_percentiles(const struct timings *timings)
{
    if (!timings->total)
        return (struct percentiles){0};
    return (struct percentiles){timings->total, percentile(timings, 50), percentile(timings, 95),
                                percentile(timings, 99), percentile(timings, 100)};
}
