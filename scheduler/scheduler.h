/*
 * The scheduler decides which node runs which job. It is disposable: all it knows is a copy of
 * what Redis holds, and on any doubt it drops that copy and reads it again.
 *
 *   lease.c     becoming and staying the one active scheduler
 *   feed.c      reading the jobs and signals streams
 *   intake.c    admitting or refusing one entry
 *   room.c      how tenants share the bounds of the queue
 *   outcome.c   the events that it publishes itself
 *   dispatch.c  assigning, retrying, cancelling and expiring
 *   sendings.c  finding a job's resends
 *   queue_stats.c    reporting who waits
 */
#pragma once

#include "common/protocol/job.h"
#include "common/redis/redis.h"
#include "scheduler/policy/fleet.h"
#include "scheduler/policy/policy.h"

enum { ENTRY_ID_SIZE = 42 };

/* A job between `accepted` and its result. */
struct queued {
    struct ticket ticket;
    struct job job; /* without fields and warnings */
    char entry[ENTRY_ID_SIZE];
    char node[TOKEN_SIZE], token[TOKEN_SIZE]; /* empty unless it is running */
    int64_t timeout_ms;
    int64_t attempts;
    bool journalled, committing;
    bool cancelled, expired, lost;           /* why it may not run any more */
    struct queued *earlier, *later, *latest; /* see sendings.h */
    char strings[];                          /* what `job` points to */
};

/* Work for a script that takes many jobs in one call. See lease_gather. */
enum batch_kind { BATCH_ACCEPT, BATCH_ASSIGN, BATCH_KINDS };

struct batch {
    struct arena arena;
    struct value *items; /* NULL while it is empty */
    int jobs;
};

/* What the feed knows of reads that Redis cut off. It is forgotten with each term. */
struct read_losses {
    bool unexplained;          /* the connection was lost, and nothing has been measured since */
    int64_t wary_until_ms;     /* until then, jobs are measured before they are read */
    char entry[ENTRY_ID_SIZE]; /* the large job that is being read alone */
    int64_t tries, tried_ms;   /* of that job; the time is Redis's */
    int64_t refused_bytes, refused_ms; /* the last job that was given up, and its last try */
};

struct scheduler {
    struct ev_loop *loop;
    const struct settings *settings;
    struct redis *commands;
    struct redis *feed; /* blocks in XREAD */
    ev_timer tick, expiry;
    char id[TOKEN_SIZE];
    char term[TOKEN_SIZE * 2];
    bool ticking, reading, announced, stopping;
    int exit_code;

    /* The rest holds only while `leading`. */
    bool leading;
    bool caught_up; /* the backlog has been read, so dispatching may begin */
    int64_t led_since_ms, next_census_us;
    int64_t redis_clock_us; /* Redis's wall clock minus our monotonic one */
    int64_t maxmemory;
    bool explain_actions;
    char accepted[ENTRY_ID_SIZE]; /* entries up to here were announced before this term */
    char jobs_read[ENTRY_ID_SIZE], signals_read[ENTRY_ID_SIZE];
    char read_term[TOKEN_SIZE * 2];
    int64_t read_count;
    struct read_losses losses;
    struct arena snapshot;
    struct table records; /* of the snapshot's attempts, by entry id, until caught up */
    struct table queued;  /* by entry id */
    struct table sendings;
    struct batch batches[BATCH_KINDS];
    struct policy policy;
    struct fleet fleet;
};
