/*
 * A connection to Redis that logs in, follows Sentinel, notices silence and reconnects. Replies are
 * values: strings are str, whatever bytes they hold.
 *
 * There is one way to fail. An error reply, a lost socket and a time-out all drop the connection:
 * every waiting callback gets NULL, which means that the outcome is unknown, and then `on_down` is
 * called. Owners rebuild or resend from `on_up`. The one exception is a command marked `optional`.
 *
 * Each of the parts uses only those below it:
 *
 *   joint       sends commands that begin alike as one
 *   sentinel    asks the sentinels where the master is
 *   connection  dials, logs in and dials again; it defines `struct redis_owner`
 *   transport   one socket, through hiredis
 *   tls         what a TLS socket trusts and shows
 *   route       which address of a host to dial, as `resolver` finds them
 */
#pragma once

#include <ev.h>

#include "common/redis/connection.h"

struct redis;

/* A time-out that notices a dead link within a lease, yet outlasts Redis copying a large job. */
static inline int64_t redis_silence_ms(int64_t lease_ms)
{
    return max_of(lease_ms * 2 / 5, 2000);
}

/* `url` must outlive the connection. */
struct redis *redis_open(struct ev_loop *loop, const struct redis_url *url,
                         const struct redis_owner *owner);
/* Waiting callbacks get NULL. Not to be called from a callback. */
void redis_close(struct redis *redis);
bool redis_is_up(const struct redis *redis);
/* Drops the connection, as a failure would. */
void redis_reset(struct redis *redis, const char *reason);

/* Returns false, without calling back, while the connection is down. `callback` may be NULL. */
bool redis_send(struct redis *redis, const struct command *command, redis_callback *callback,
                void *context);
/* For a callback that keeps its reply. */
struct value *redis_copy_reply(struct arena *arena, const struct value *value);

/*
 * For programs without an event loop of their own: runs the connection's loop until the reply is
 * there, connecting first if need be. Returns a copy of it in `arena`, or NULL with a fault.
 */
struct value *redis_call(struct redis *redis, const struct command *command, struct arena *arena,
                         struct fault *fault);
