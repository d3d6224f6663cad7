/*
 * Chooses the connection for a large message. Redis closes a connection on which a message passes
 * one of its limits, and all else on it is lost too. So once a large message has been lost, they go
 * one at a time over a connection of their own, each after the usual connection has answered. A
 * loss then costs no other job anything, and is that message's own doing.
 */
#pragma once

#include "common/redis/redis.h"

/* Set the first group of fields, and leave the rest 0. */
struct carrier {
    struct ev_loop *loop;
    const struct redis_url *address;
    int64_t lease_ms;
    void (*on_ready)(void *context); /* those that were put off may claim again */
    void *context;

    struct redis *own;
    enum { CARRIER_IDLE, CARRIER_CHECKING, CARRIER_CLEAR, CARRIER_BUSY } state;
    bool closed;
    int64_t readable_bytes, readable_until_ms; /* a reply of this size has come through */
};

/* Returns the connection to send on now, or NULL to wait. */
struct redis *carrier_claim(struct carrier *carrier, struct redis *usual);
/* Call it when a message on a claimed connection was answered or lost, and then `on_ready`. */
void carrier_release(struct carrier *carrier, const struct redis *used, bool lost);

/* Whether clients are known to be able to read a reply of this size. */
bool carrier_is_readable(const struct carrier *carrier, int64_t bytes);
void carrier_note_readable(struct carrier *carrier, int64_t bytes);

/* Call it before the usual connection is closed. */
void carrier_close(struct carrier *carrier);
