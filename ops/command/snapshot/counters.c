#include "ops/command/snapshot/counters.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"
#include "common/protocol/operations.h"

/* A narrow bucket's field holds its count times this, plus its excess. */
#define ONE_TIME INT64_C(1000000000000)

const char *const counters_statuses[] = {"ok",        "error",    "timeout",       "out_of_memory",
                                         "cancelled", "rejected", "internal_error"};
const char *const counters_priorities[] = {"interactive", "batch"};

/* The counter in the field `group:name`. */
static int64_t count_of(struct arena *arena, const struct value *hash, const char *group,
                        const char *name)
{
    return value_get_int(hash, arena_printf(arena, "%s:%s", group, name), 0);
}

static void decode_outcomes(int64_t *outcomes, struct arena *arena, const struct value *hash,
                            const char *group)
{
    for (size_t i = 0; i < COUNTERS_STATUSES; i++)
        outcomes[i] = count_of(arena, hash, group, counters_statuses[i]);
}

static struct wide_histogram decode_wide(struct arena *arena, const struct value *hash,
                                         const char *name, const struct bucket_bounds *bounds)
{
    struct wide_histogram wide = {arena_alloc(arena, (bounds->count + 1) * sizeof *wide.buckets),
                                  count_of(arena, hash, name, "sum")};
    for (size_t i = 0; i <= bounds->count; i++)
        wide.buckets[i] =
            count_of(arena, hash, name, i < bounds->count ? DECIMAL(bounds->ms[i]) : "inf");
    return wide;
}

static struct timings decode_timings(struct arena *arena, const struct value *hash,
                                     const char *name, const struct bucket_bounds *bounds)
{
    struct timings timings = {arena};
    const char *start = arena_printf(arena, "%s_ms:", name);
    for (size_t i = 0; i < value_count(hash); i++) {
        const char *field = value_key_at(hash, i);
        int64_t both = starts_with(field, start) ? value_int(value_at(hash, i), 0) : 0;
        if (both >= ONE_TIME)
            timings_add(&timings, (struct timing_bucket){strtoll(field + strlen(start), NULL, 10),
                                                         both / ONE_TIME, both % ONE_TIME});
    }
    if (timings.total || !value_count(hash))
        return timings;
    /* A node of an earlier release fills only wide buckets, of which the least time is certain. */
    const int64_t *wide = decode_wide(arena, hash, name, bounds).buckets;
    for (size_t i = 0; i <= bounds->count; i++)
        if (wide[i] > 0)
            timings_add(&timings, (struct timing_bucket){i ? bounds->ms[i - 1] + 1 : 0, wide[i]});
    return timings;
}

struct minute_counts counters_decode_minute(struct arena *arena, const struct value *hash,
                                            const struct bucket_bounds *bounds)
{
    struct minute_counts minute = {
        .troubles.internal_errors = value_get_int(hash, "jobs:internal_error", 0),
        .troubles.overloaded = value_get_int(hash, "errors:overloaded", 0),
        .troubles.expired = value_get_int(hash, "errors:expired", 0),
        .wait = decode_timings(arena, hash, "wait", bounds),
        .run = decode_timings(arena, hash, "run", bounds),
    };
    decode_outcomes(minute.outcomes, arena, hash, "jobs");
    return minute;
}

static void decode_ops(struct total_counts *totals, struct arena *arena, const struct value *hash)
{
    size_t known = 0;
    while (operations[known].name)
        known++;
    totals->op_count = known + 1;
    totals->ops = arena_alloc(arena, totals->op_count * sizeof *totals->ops);
    for (size_t i = 0; i < totals->op_count; i++) {
        struct op_counts *counts = &totals->ops[i];
        counts->op = i < known ? operations[i].name : "unknown";
        decode_outcomes(counts->outcomes, arena, hash, arena_printf(arena, "jobs:%s", counts->op));
    }
}

/* The codes that alerts watch are always there, so that their first count shows as an increase. */
static void decode_errors(struct total_counts *totals, struct arena *arena,
                          const struct value *hash)
{
    static const char start[] = "errors:";
    struct value *codes = value_new(arena, VALUE_MAP);
    value_set_int(codes, "overloaded", 0);
    value_set_int(codes, "expired", 0);
    for (size_t i = 0; i < value_count(hash); i++) {
        const char *field = value_key_at(hash, i);
        const char *code = field && starts_with(field, start) ? field + strlen(start) : NULL;
        if (code && !code[strspn(code, "abcdefghijklmnopqrstuvwxyz_")])
            value_set(codes, code, value_at(hash, i));
    }
    totals->error_count = value_count(codes);
    totals->errors = arena_alloc(arena, totals->error_count * sizeof *totals->errors);
    for (size_t i = 0; i < totals->error_count; i++)
        totals->errors[i] =
            (struct error_count){value_key_at(codes, i), value_int(value_at(codes, i), 0)};
}

struct total_counts counters_decode_totals(struct arena *arena, const struct value *hash,
                                           const struct bucket_bounds *bounds)
{
    struct total_counts totals = {
        .attempts_lost = value_get_int(hash, "attempts_lost", 0),
        .nodes_lost = value_get_int(hash, "nodes_lost", 0),
        .dead_letters = value_get_int(hash, "dead_letters", 0),
    };
    decode_ops(&totals, arena, hash);
    decode_errors(&totals, arena, hash);
    for (size_t i = 0; i < COUNTERS_PRIORITIES; i++) {
        const char *priority = counters_priorities[i];
        totals.wait[i] = decode_wide(arena, hash, arena_printf(arena, "wait:%s", priority), bounds);
        totals.run[i] = decode_wide(arena, hash, arena_printf(arena, "run:%s", priority), bounds);
    }
    return totals;
}
