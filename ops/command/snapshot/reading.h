/*
 * What common/redis/lua/status/status.lua answers, as structs. All of it lives in the arena that it
 * was decoded into. A text that the pool did not record is NULL.
 */
#pragma once

#include "ops/command/snapshot/counters.h"
#include "ops/command/snapshot/space.h"

/* How a job is named, whether it runs or has failed. */
struct job_label {
    const char *id, *op, *conversation, *tenant, *explain;
};

struct running_job {
    struct job_label label;
    bool on_worker;          /* and not with a clerk */
    int64_t worker, attempt; /* each may be FIGURE_UNKNOWN */
    int64_t running_ms;
};

enum presence { PRESENCE_UP, PRESENCE_DRAINING, PRESENCE_LOST, PRESENCES };

extern const char *const reading_presences[PRESENCES];

struct listed_node {
    const char *name, *version;
    enum presence presence;
    int64_t workers, clerks, since_ms; /* each may be FIGURE_UNKNOWN */
    const struct store_space *store;   /* NULL if it has not reported */
    struct running_job *jobs;          /* the oldest first */
    size_t job_count;
};

struct failed_job {
    struct job_label label;
    int64_t time_ms;
    const char *status, *code;
};

struct dead_letter {
    int64_t time_ms;
    const char *entry, *reason;
};

struct waiting_group {
    const char *tenant, *priority; /* no tenant for all of a priority */
    int64_t queued, held; /* the second are those of the first that wait for their tenant's cap */
    int64_t since_ms;     /* the arrival of the oldest; may be FIGURE_UNKNOWN */
};

/* The waiting jobs, as a scheduler's census or a survey of the jobs stream finds them. */
struct waiting_count {
    struct waiting_group priorities[COUNTERS_PRIORITIES], *tenants;
    size_t tenant_count;
    /* Only a survey has these. */
    bool whole;       /* no job was left out */
    int64_t since_ms; /* the arrival of the very oldest; may be FIGURE_UNKNOWN */
};

struct pool_reading {
    const char *error; /* why Redis could not be read; all the rest is then zero */
    int64_t now_ms;
    int64_t used_bytes, max_bytes, reply_bytes; /* 0 if Redis does not tell */
    const char *eviction_policy;
    bool has_scheduler;
    bool explain_actions; /* if not, no label has an `explain` */
    int64_t queued, running;
    struct waiting_count census, survey;
    struct listed_node *nodes;
    size_t node_count;

    struct failed_job *failures; /* the newest first */
    size_t failure_count;
    bool failures_cut;
    struct dead_letter *letters; /* the newest first */
    size_t letter_count;
    int64_t letters_kept; /* by Redis, which may be more than are listed */

    struct bucket_bounds bounds;
    struct total_counts totals;
    int64_t step_ms;               /* the length of a minute */
    struct minute_counts *minutes; /* the last is the present one */
    size_t minute_count;
};

/* The hashes that the answer leaves for its reader to fetch, as a list of keys. */
const struct value *reading_minute_keys(const struct value *answer);

/* `minutes` is a list of what HGETALL gave for each of those. Texts are borrowed from `answer`. */
struct pool_reading reading_decode(struct arena *arena, const struct value *answer,
                                   const struct value *minutes);
