/* The node's place in the pool: joining, its lease, reading its stream, and leaving. */
#pragma once

#include "common/redis/redis.h"
#include "worker/node/node_plan.h"

struct membership;

struct membership_owner {
    void (*on_first_join)(void *context);
    /* A message from the node's stream. After a lost connection it may come again. */
    void (*on_message)(void *context, const char *packed, size_t size);
    /* The connection for commands is up, for the first time or again. */
    void (*on_connected)(void *context);
    /* The node's jobs have been given to others. It joins again by itself. */
    void (*on_lease_lost)(void *context);
    /* Asked while a draining node is cut off from Redis: whether it should stay a little longer. */
    bool (*has_work)(void *context);
    /* The node has left or, with a `failure`, cannot join. The owner must halt the membership. */
    void (*on_end)(void *context, const char *failure);
    void *context;
};

/* Connects when the event loop runs. `plan` must outlive the membership. */
struct membership *membership_open(struct ev_loop *loop, const struct node_plan *plan,
                                   const struct membership_owner *owner);
/* The node can take jobs: joins as soon as Redis allows. */
void membership_join(struct membership *membership);
/* Takes no more jobs, and ends if the node holds none. Call it again whenever a job has ended. */
void membership_drain(struct membership *membership);
/* The event loop is about to end: starts nothing more. */
void membership_halt(struct membership *membership);
/* Closes both connections, and frees it. */
void membership_close(struct membership *membership);

bool membership_is_joined(const struct membership *membership);
/* Others may send on it. It belongs to the membership. */
struct redis *membership_commands(const struct membership *membership);
