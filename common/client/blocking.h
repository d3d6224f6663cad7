/* A connection to a pool's Redis for a program that waits for each reply, with redis_call. */
#pragma once

#include "common/config/settings.h"
#include "common/redis/redis.h"

/* Start from {0}. It points into itself, so it must not be moved while it is open. */
struct blocking_redis {
    struct ev_loop *loop; /* its own, which runs only within redis_call */
    struct redis *redis;
    struct redis_url url;
    const char *prefix; /* of the pool's keys; borrowed from the settings */
};

#define AUTO_BLOCKING __attribute__((cleanup(blocking_close)))

/*
 * Connects on first use, so the only fault is that the settings name no usable Redis. Later
 * failures are not logged, since each call returns its own.
 */
int blocking_open(struct blocking_redis *connection, const struct settings *settings,
                  struct redis_owner owner, struct fault *fault);
void blocking_close(struct blocking_redis *connection);

/* The full name of one of the pool's keys. */
const char *blocking_key(const struct blocking_redis *connection, struct arena *arena,
                         const char *name);
