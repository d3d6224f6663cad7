/* A blocking client of the wire: it sends one job at a time and follows it to its result. */
#pragma once

#include <signal.h>

#include "common/config/options.h"
#include "common/redis/redis.h"

enum { CLIENT_PATIENCE_S = 10 };

/* It points into itself, so it must not be moved while it is open. */
struct client {
    struct ev_loop *loop;
    struct redis *redis;
    struct redis_url address;
    const char *prefix;
    const char *tenant; /* of new jobs; may be NULL */
    /* How long to bear with a lost Redis, an absent scheduler or node, or a full queue. */
    int64_t patience_ms;
    bool expects_redis; /* so that one that is not there yet is waited for too */
    enum { CLIENT_FAILED, CLIENT_NOBODY_THERE, CLIENT_HUNG_UP, CLIENT_REFUSED } last_failure;
};

#define AUTO_CLIENT __attribute__((cleanup(client_close)))

/* Gets each event before the result. */
struct listener {
    void (*on_event)(void *context, const struct value *event);
    void *context;
    /* May be NULL. Once this is set the job is cancelled, and still followed to its result. */
    const volatile sig_atomic_t *interrupted;
};

/* Connects on first use. Exits with a usage error if `line` names no usable Redis. */
void client_open(struct client *client, const struct command_line *line);
void client_close(struct client *client);
/* Applies the text of --wait, which may be NULL. Exits with a usage error if it is wrong. */
void client_set_patience(struct client *client, const struct command_line *line,
                         const char *seconds);

/* The envelope of a job with a new id; add the operation's fields to it. */
struct value *client_new_job(const struct client *client, struct arena *arena, const char *op,
                             const char *conversation);

/* Applies the pool's rules for a job's form. Limits are left to the pool, which knows its own. */
int client_check(const struct value *job, struct fault *fault);

/*
 * Returns the job's result, whatever its status, or NULL with a fault. The job is sent again under
 * its id when it or its result is lost and when the pool is overloaded. Reasons for waiting are
 * told on stderr. The fault says whether the outcome is unknown. `listener` may be NULL.
 */
struct value *client_call(struct client *client, struct arena *arena, const struct value *job,
                          const struct listener *listener, struct fault *fault);

/* 0 for a result whose status is `ok`; otherwise its error is the fault. */
int client_outcome(const struct value *result, struct fault *fault);

/* As client_call, and a status other than `ok` is a fault too. */
struct value *client_require(struct client *client, struct arena *arena, const struct value *job,
                             struct fault *fault);

/* Whether the pool's key `name` exists: 1, 0, or -1 with a fault. */
int client_has_key(struct client *client, const char *name, struct fault *fault);
