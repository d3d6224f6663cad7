/*
 * A connection to Redis that logs in, follows Sentinel, notices silence and reconnects. This is the
 * only module that uses hiredis. Replies are values: strings are str, whatever bytes they hold.
 *
 * There is one way to fail. An error reply, a lost socket and a time-out all drop the connection:
 * every waiting callback gets NULL, which means that the outcome is unknown, and then `on_down` is
 * called. Owners rebuild or resend from `on_up`. The one exception is a command marked `optional`.
 */
#pragma once

#include <ev.h>

#include "common/redis/command.h"
#include "common/redis/redis_url.h"

struct redis;

/* The reply lives until the callback returns. */
typedef void redis_callback(void *context, const struct value *reply);

struct redis_owner {
    void (*on_up)(void *context);   /* may be NULL */
    void (*on_down)(void *context); /* only after an on_up; may be NULL */
    void *context;
    int64_t silence_ms; /* an awaited reply may take this long without a byte arriving */
    bool quiet;         /* the owner reports failures, so they are not logged */
    /*
     * Told of each failure; may be NULL. `lasting` means that trying again is futile until someone
     * changes something; diagnosis.h says what. Must not close the connection.
     */
    void (*on_failure)(void *context, const char *reason, bool lasting);
};

/* A time-out that notices a dead link within a lease, yet outlasts Redis copying a large job. */
static inline int64_t redis_silence_ms(int64_t lease_ms)
{
    return max_of(lease_ms * 2 / 5, 2000);
}

/* `address` must outlive the connection. */
struct redis *redis_open(struct ev_loop *loop, const struct redis_url *address,
                         const struct redis_owner *owner);
/* Waiting callbacks get NULL. Not to be called from a callback. */
void redis_close(struct redis *redis);
bool redis_is_up(const struct redis *redis);
/* Drops the connection, as a failure would. */
void redis_reset(struct redis *redis, const char *reason);

/* Returns false, without calling back, while the connection is down. `callback` may be NULL. */
bool redis_send(struct redis *redis, const struct command *command, redis_callback *callback,
                void *context);

/*
 * For programs without an event loop of their own: runs the connection's loop until the reply is
 * there, connecting first if need be. Returns a copy of it in `arena`, or NULL with a fault.
 */
struct value *redis_call(struct redis *redis, const struct command *command, struct arena *arena,
                         struct fault *fault);
