#include "common/redis/route.h"

#include <bsd/string.h>
#include <stdlib.h>

/* How long a look-up may hold up a host whose addresses are remembered. */
enum { BRIEF_WAIT_MS = 100 };

struct route_slot {
    struct endpoint endpoint;
    struct resolver resolver;
    char in_use[RESOLVER_ADDRESS_SIZE];
    /* The next round asks no more, or a name whose answers rotate would move for ever. */
    bool has_moved;
};

struct host_route {
    struct ev_loop *loop;
    struct route_owner owner;
    struct route_slot slots[REDIS_URL_MAX_HOSTS];
    struct route_slot *slot; /* NULL between rounds */
    ev_timer wait;
    struct host_addresses round;
    int first, offered;
};

static void stop_waiting(struct host_route *route, const char *failure)
{
    const struct route_slot *slot = route->slot;
    ev_timer_stop(route->loop, &route->wait);
    route->round = slot->resolver.known;
    route->first = (int)max_of(host_addresses_find(&route->round, slot->in_use), 0);
    AUTO_FREE char *told = route->round.count
                               ? NULL
                               : must_format("cannot look up %s: %s", slot->endpoint.host, failure);
    route->owner.on_ready(route->owner.context, told);
}

/* The look-up goes on, and a later round has its answer. */
static void on_overdue(struct ev_loop *loop, ev_timer *timer, int events)
{
    stop_waiting(timer->data, "the name servers have not answered");
}

static void on_answer(void *context, struct resolver *resolver, const char *failure)
{
    struct host_route *route = context;
    if (!route->slot || resolver != &route->slot->resolver)
        return;
    if (ev_is_active(&route->wait) || ev_is_pending(&route->wait)) {
        stop_waiting(route, failure);
    } else if (!failure && host_addresses_find(&resolver->known, route->slot->in_use) < 0) {
        route->slot->has_moved = true;
        route->owner.on_moved(route->owner.context);
    }
}

void route_begin(struct host_route *route, unsigned index, const char *host)
{
    route_end(route);
    struct route_slot *slot = route->slot = &route->slots[index];
    if (!same(slot->endpoint.host, host)) {
        resolver_clear(&slot->resolver, route->loop);
        strlcpy(slot->endpoint.host, host, sizeof slot->endpoint.host);
    }
    bool is_fresh = slot->has_moved && slot->resolver.known.count;
    slot->has_moved = false;
    if (is_fresh || resolver_refresh(&slot->resolver, route->loop, host)) {
        stop_waiting(route, "");
        return;
    }
    int64_t wait_ms = slot->resolver.known.count ? BRIEF_WAIT_MS : route->owner.patience_ms;
    ev_timer_set(&route->wait, (double)wait_ms / 1000, 0);
    ev_timer_start(route->loop, &route->wait);
}

bool route_has_next(const struct host_route *route)
{
    return route->offered < route->round.count;
}

const char *route_next(struct host_route *route)
{
    const char *address =
        route->round.items[(route->first + route->offered++) % route->round.count];
    strlcpy(route->slot->in_use, address, sizeof route->slot->in_use);
    return address;
}

void route_end(struct host_route *route)
{
    ev_timer_stop(route->loop, &route->wait);
    route->slot = NULL;
    route->round.count = route->offered = 0;
}

struct host_route *route_open(struct ev_loop *loop, const struct route_owner *owner)
{
    struct host_route *route = must_alloc(sizeof *route);
    route->loop = loop;
    route->owner = *owner;
    for (size_t i = 0; i < COUNT_OF(route->slots); i++)
        route->slots[i].resolver = (struct resolver){on_answer, route};
    ev_init(&route->wait, on_overdue);
    route->wait.data = route;
    return route;
}

void route_close(struct host_route *route)
{
    route_end(route);
    for (size_t i = 0; i < COUNT_OF(route->slots); i++)
        resolver_clear(&route->slots[i].resolver, route->loop);
    free(route);
}
