/*
 * The gateway's connections to Redis. Each carries one command at a time, so nobody waits behind
 * another's blocking read or large job. Those that are not needed for a while are closed.
 */
#pragma once

#include "common/redis/redis.h"

struct redis_link;

/* Told why a borrowed link has failed. `lasting` is as for a `struct redis_owner`. */
typedef void links_failure(void *context, const char *reason, bool lasting);

/* It connects on first use, so Redis need not be up. */
int links_start(const struct settings *settings, struct fault *fault);
void links_close_idle(void);

/* For a fiber, which waits if a new one must connect. NULL if that has failed. */
struct redis_link *links_borrow(links_failure *on_failure, void *context);
/* As redis_send. From now on, failures are told to these. */
bool links_send(struct redis_link *link, const struct command *command, redis_callback *on_reply,
                links_failure *on_failure, void *context);
/* One that still awaits its reply is closed, and does not call back. Not from a callback. */
void links_give_back(struct redis_link *link);
