/*
 * The node is a machine's one connection to the queue. It holds the lease, relays jobs to its
 * children and their events to Redis, and replaces a child that dies or hangs. Once it is running,
 * its event loop never touches the store, so slow storage cannot cost it its lease.
 *
 *   node.c        starting and stopping
 *   claims.c      its name and uids, against other nodes on the machine
 *   child.c       one child process and its link
 *   children.c       keeping workers, clerks and templates alive
 *   membership.c  the lease, and reading the node's stream
 *   attempts.c    each job that it holds
 *   fetch.c       asking for a payload
 *   carrier.c     the connection for large payloads and results
 *   space.c       reporting how full the store is
 */
#pragma once

#include "common/base/table.h"
#include "common/redis/redis.h"
#include "worker/child/child_config.h"
#include "worker/node/carrier.h"
#include "worker/runtimes/templates.h"

struct node_plan {
    const struct settings *settings;
    const struct redis_url *address;
    const char *store, *name;
    const struct value *cpus;
};

struct node {
    const struct node_plan *plan;
    const struct settings *settings;
    struct ev_loop *loop;
    struct child_config config; /* what its children's posts have in common */
    int claims;
    int exit_code;
    bool warm;      /* every worker and clerk has been ready */
    bool announced; /* it has printed "ready" */
    bool draining, stopping;

    struct member *members;
    size_t member_count;
    int template_sockets[TEMPLATE_COUNT][2]; /* the workers' end and the template's */
    int64_t started_ms, warm_up_ms;

    struct redis *commands, *feed;
    struct carrier carrier;
    ev_timer lease, space;
    char id[TOKEN_SIZE]; /* new each time it joins */
    bool joined, renewing, reading;
    char cursor[48];

    struct table attempts; /* by token, in order of arrival */
};

/* Returns the exit status. */
int node_run(const struct node_plan *plan);
/* Ends the event loop; with a message, as a failure. */
void node_stop(struct node *node, const char *failure);
