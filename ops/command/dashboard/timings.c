#include "ops/command/dashboard/timings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"

/* A bucket's field holds its count times this, plus how far its times lie above its least. */
#define ONE_TIME INT64_C(1000000000000)

struct timing_bucket {
    int64_t least_ms, count, excess_ms;
};

/* Buckets stay in order. There are a few hundred at most. */
static void add_bucket(struct timings *timings, struct timing_bucket bucket)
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

int64_t timings_wide_bucket(const struct value *counts, const char *name,
                            const struct value *bounds, size_t index)
{
    char field[64];
    const struct value *bound = value_at(bounds, index);
    snprintf(field, sizeof field, "%s:%s", name, bound ? DECIMAL(value_int(bound, 0)) : "inf");
    return value_get_int(counts, field, 0);
}

/* A node of an earlier release fills only the wide buckets, whose least time is all that is
 * certain. */
static void add_wide(struct timings *timings, const struct value *counts, const char *name,
                     const struct value *bounds)
{
    for (size_t i = 0; i <= value_count(bounds); i++) {
        int64_t count = timings_wide_bucket(counts, name, bounds, i);
        int64_t least_ms = i ? value_int(value_at(bounds, i - 1), 0) + 1 : 0;
        if (count > 0)
            add_bucket(timings, (struct timing_bucket){least_ms, count});
    }
}

void timings_add(struct timings *timings, const struct value *counts, const char *name,
                 const struct value *bounds)
{
    const char *start = arena_printf(timings->arena, "%s_ms:", name);
    int64_t before = timings->total;
    for (size_t i = 0; i < value_count(counts); i++) {
        const char *field = value_key_at(counts, i);
        int64_t both = starts_with(field, start) ? value_int(value_at(counts, i), 0) : 0;
        if (both >= ONE_TIME)
            add_bucket(timings, (struct timing_bucket){strtoll(field + strlen(start), NULL, 10),
                                                       both / ONE_TIME, both % ONE_TIME});
    }
    if (timings->total == before)
        add_wide(timings, counts, name, bounds);
}

int64_t timings_percentile(const struct timings *timings, int percent)
{
    const struct timing_bucket *bucket = timings->buckets;
    for (int64_t rank = (timings->total * percent + 99) / 100; rank > bucket->count; bucket++)
        rank -= bucket->count;
    return bucket->least_ms + bucket->excess_ms / bucket->count;
}
