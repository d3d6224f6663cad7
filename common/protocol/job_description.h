/*
 * What scripts and nodes need to know of a job without reading its payload. The scheduler writes
 * it, and it travels as the `job` of an assignment and of an attempt's record.
 */
#pragma once

#include "common/protocol/operations.h"

/* It borrows its strings. */
struct job_description {
    const char *id, *conversation, *tenant, *reply_to;
    const char *trace, *explain; /* may be NULL */
    const char *op;
    bool batch;
    enum lane lane;
    int64_t bytes;      /* of the payload */
    int64_t timeout_ms; /* what the job asks for, or 0 */
    /* With either of these the job may not run any more: a clerk only asks the store about it. */
    bool give_up, expired;
};

/* Appends to `out`. */
void job_description_encode(struct buffer *out, const struct job_description *job);
/* The description points into `map`. What is absent, or all if `map` is NULL, reads as zero. */
void job_description_decode(struct job_description *job, const struct value *map);
