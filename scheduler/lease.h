/*
 * Becoming and staying the one active scheduler, and running the scripts that only that one may.
 * A *term* lasts from winning the lease until losing it or the connection to Redis.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/redis/redis.h"
#include "scheduler/messages.h"

enum { LEASE_TERM_SIZE = TOKEN_SIZE * 2 };

/* What goes along with each renewal of the lease. */
struct lease_report {
    const char *signals_read;  /* older signals may be deleted */
    struct buffer queue_stats; /* may be left empty; the lease frees it */
};

struct lease_owner {
    /* A term has begun. The answer lives until this returns. */
    void (*on_lead)(void *context, const struct lead_answer *answer);
    /* Asks the owner to fill in the report. */
    void (*on_renew)(void *context, struct lease_report *report);
    /* All that was learnt in the term is stale. May also be called outside a term. */
    void (*on_step_down)(void *context);
    void *context;
};

/* Work for a script that takes many jobs in one call. See lease_gather. */
enum batch_kind { BATCH_ACCEPT, BATCH_ASSIGN, BATCH_KINDS };

struct script_batch {
    struct arena arena;
    struct value *items; /* NULL while it is empty */
    int jobs;
};

/* Others may read the first group of fields; only the lease changes any. */
struct lease {
    struct ev_loop *loop;
    const struct settings *settings;
    bool leading;
    char term[LEASE_TERM_SIZE];
    int64_t redis_clock_us; /* Redis's wall clock minus our monotonic one */
    bool explain_actions;   /* the setting, or what an operator has put in its place */
    int exit_code;          /* once the lease has ended the event loop */

    struct lease_owner owner;
    struct redis *redis;
    ev_timer tick;
    char id[TOKEN_SIZE];
    bool ticking, announced, stopping;
    int64_t led_since_ms;
    int64_t maxmemory;
    struct script_batch batches[BATCH_KINDS];
};

void lease_init(struct lease *lease, struct ev_loop *loop, const struct settings *settings,
                const struct lease_owner *owner);
/* Connects, and bids for the lease whenever it is not held. */
void lease_open(struct lease *lease, const struct redis_url *url);
/* Ends the term by dropping the connection, and so bids anew. */
void lease_reset(struct lease *lease, const char *reason);
/* Hands the lease back, then ends the event loop. */
void lease_resign(struct lease *lease);
void lease_close(struct lease *lease);

/* Starts a script that acts only for the scheduler that leads. */
void lease_command(const struct lease *lease, struct command *command, const char *script);
/* Sends it, and steps down if it finds that another leads. */
void lease_send(struct lease *lease, const struct command *command);

/*
 * Returns the list to which one more job's items are to be pushed, made in the list's arena.
 * Whoever gathers calls lease_flush before returning to the event loop, so no job waits for
 * another. lease_send flushes too, so nothing overtakes what was gathered.
 */
struct value *lease_gather(struct lease *lease, enum batch_kind kind);
void lease_flush(struct lease *lease);

/* A budget in bytes, lowered so that the queue and the replies together fit into Redis. */
int64_t lease_queue_budget(const struct lease *lease);
