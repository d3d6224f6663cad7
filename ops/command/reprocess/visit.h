/* The work on one conversation, and the jobs that it sends. */
#pragma once

#include "common/client/client.h"
#include "ops/command/reprocess/bulk.h"

struct visit {
    const struct bulk *bulk;
    struct client *client;
    const char *reply_to; /* one stream for each process */
    const char *conversation;
    const struct value *limits; /* its tenant's, as `capabilities` gives them */
    struct arena *arena;        /* lasts as long as the line */
    struct value *line;
    struct fault fault;
    bool hopeless; /* the fault would befall every other conversation too */
};

/* A job at batch priority whose events stay out of the conversation's reply stream. */
struct value *visit_new_job(const struct visit *visit, struct arena *arena, const char *op);

/* The job's result. NULL with the visit's fault if there is none, or it is an `internal_error`. */
struct value *visit_call(struct visit *visit, struct arena *arena, const struct value *job);
/* The same, and any status but `ok` is a fault. */
struct value *visit_require(struct visit *visit, struct arena *arena, const struct value *job);

/* The message of a result's error. */
const char *visit_message(const struct value *result);
/* One of the tenant's `limits.` settings. */
int64_t visit_limit(const struct visit *visit, const char *name);
/* The most of it that a job may ask for. */
int64_t visit_ceiling(const struct visit *visit, const char *name);
