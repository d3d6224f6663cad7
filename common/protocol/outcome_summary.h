/*
 * What the scripts need to know of a result in order to count it. It goes beside the result, so
 * that Redis never has to unpack one.
 */
#pragma once

#include "common/protocol/job.h"

/* What a result adds to its tenant's usage. */
struct usage_amount {
    int64_t jobs, run_ms, cpu_ms;
};

/* It borrows its strings. */
struct outcome_summary {
    const char *status; /* NULL if the job ends without a result */
    const char *code;   /* of the error, or NULL */
    bool erase_replies; /* the job has ended its conversation */
    bool has_run_ms;
    int64_t run_ms;
    struct usage_amount usage;
};

/* The summary points into `result`, which may be NULL. The caller sets `erase_replies` and `usage`.
 */
struct outcome_summary outcome_summary_of(const struct value *result);

/* Appends to `out` what a node gives to finish.lua. */
void outcome_summary_encode(struct buffer *out, const struct outcome_summary *summary);
/* Reads that back. The summary points into `map`. */
void outcome_summary_decode(struct outcome_summary *summary, const struct value *map);

/* Appends to `out` what the scheduler gives to conclude.lua, which has no record of the job. */
void outcome_summary_encode_with_job(struct buffer *out, const struct outcome_summary *summary,
                                     const struct job *job);
