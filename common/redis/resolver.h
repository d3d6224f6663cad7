/*
 * The addresses of one host name, found without blocking the event loop. The last answer is kept,
 * so that a connection can be made again while the name servers are slow or away.
 */
#pragma once

#include <ev.h>

#include "common/redis/redis_url.h"

enum { RESOLVER_MAX_ADDRESSES = 16, RESOLVER_ADDRESS_SIZE = 64 };

/* In numeric form, in the order that the system prefers. */
struct host_addresses {
    int count;
    char items[RESOLVER_MAX_ADDRESSES][RESOLVER_ADDRESS_SIZE];
};

/* Set `on_answer` and `context`, and leave the rest 0. Must not be moved during a look-up. */
struct resolver {
    /* `failure` is NULL if `known` has just been replaced. */
    void (*on_answer)(void *context, struct resolver *resolver, const char *failure);
    void *context;
    struct host_addresses known;
    ev_io answer;
};

/*
 * Returns true if `host` is numeric, and so `known` is up to date already. Otherwise a look-up is
 * under way, and `on_answer` is called later from the loop.
 */
bool resolver_refresh(struct resolver *resolver, struct ev_loop *loop, const char *host);

/* Forgets what is known, and abandons a look-up without waiting for it. */
void resolver_clear(struct resolver *resolver, struct ev_loop *loop);

/* Returns the position of `address`, or -1. */
int host_addresses_find(const struct host_addresses *addresses, const char *address);
