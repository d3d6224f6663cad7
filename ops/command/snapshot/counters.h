/* The hashes of counters that common/redis/lua/library/3_stats.lua fills, decoded. */
#pragma once

#include "common/base/value.h"
#include "ops/command/snapshot/timings.h"

enum { COUNTERS_STATUSES = 7, COUNTERS_PRIORITIES = 2 };

/* Every status that a result can have. */
extern const char *const counters_statuses[COUNTERS_STATUSES];
/* Interactive is first. */
extern const char *const counters_priorities[COUNTERS_PRIORITIES];

/* The upper bounds of the wide buckets. One more bucket, for the overflow, follows the last. */
struct bucket_bounds {
    int64_t *ms;
    size_t count;
};

/* Results that point to trouble in the pool. */
struct trouble_counts {
    int64_t internal_errors, overloaded, expired;
};

struct minute_counts {
    int64_t outcomes[COUNTERS_STATUSES];
    struct trouble_counts troubles;
    struct timings wait, run;
};

struct wide_histogram {
    int64_t *buckets; /* one more than there are bounds */
    int64_t sum_ms;
};

struct op_counts {
    const char *op;
    int64_t outcomes[COUNTERS_STATUSES];
};

struct error_count {
    const char *code;
    int64_t count;
};

/* Since Redis was last emptied. */
struct total_counts {
    struct op_counts *ops; /* every operation, and then "unknown" */
    size_t op_count;
    struct error_count *errors; /* `overloaded` and `expired`, and any other code that occurred */
    size_t error_count;
    struct wide_histogram wait[COUNTERS_PRIORITIES], run[COUNTERS_PRIORITIES];
    int64_t attempts_lost, nodes_lost, dead_letters;
};

struct minute_counts counters_decode_minute(struct arena *arena, const struct value *hash,
                                            const struct bucket_bounds *bounds);
struct total_counts counters_decode_totals(struct arena *arena, const struct value *hash,
                                           const struct bucket_bounds *bounds);
