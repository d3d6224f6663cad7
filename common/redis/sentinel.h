/*
 * Keeps asking one of the sentinels where the master is, and turns to the next when that fails.
 * Asking only after a lost connection would miss a fail-over that the old master survives.
 */
#pragma once

#include <ev.h>

#include "common/redis/redis_url.h"

struct sentinel;

struct sentinel_owner {
    void (*on_master)(void *context, const struct endpoint *master); /* for every answer */
    /* `lasting` only once there have been as many refusals as sentinels, and no answer between. */
    void (*on_failure)(void *context, const char *reason, bool lasting);
    void *context;
    int64_t silence_ms;
    bool quiet;
};

struct sentinel *sentinel_open(struct ev_loop *loop, const struct redis_url *url,
                               const struct sentinel_owner *owner);
/* Takes NULL. Not to be called from a callback. */
void sentinel_close(struct sentinel *sentinel);
