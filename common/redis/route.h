/*
 * Chooses the numeric address to dial for a host. A *round* offers each address of the host's name
 * once, beginning with the one that was last in use.
 */
#pragma once

#include "common/redis/resolver.h"

struct route_owner {
    /* The round can begin, or else `failure` says why not. May be called from route_begin. */
    void (*on_ready)(void *context, const char *failure);
    /* The round began with remembered addresses, and the name no longer has the one in use. */
    void (*on_moved)(void *context);
    void *context;
    int64_t patience_ms; /* for a look-up, when no address is remembered */
};

struct host_route;

struct host_route *route_open(struct ev_loop *loop, const struct route_owner *owner);
void route_close(struct host_route *route);

/* Starts a round. Addresses are remembered for each `slot`, which is below REDIS_URL_MAX_HOSTS. */
void route_begin(struct host_route *route, unsigned slot, const char *host);
bool route_has_next(const struct host_route *route);
const char *route_next(struct host_route *route);
/* Ends the round, so that nothing more is offered or called back until the next begins. */
void route_end(struct host_route *route);
