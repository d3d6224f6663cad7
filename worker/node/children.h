/*
 * The node's fixed set of workers, clerks and templates. Each has a slot, which outlasts it: a
 * child that dies or hangs is replaced by another in the same slot. A template that is kept
 * on demand runs only while workers want it.
 */
#pragma once

#include <ev.h>

#include "worker/child/message.h"
#include "worker/node/node_plan.h"
#include "worker/node/sandboxing.h"

struct children;
struct child_slot;

struct children_owner {
    void (*on_ready)(void *context); /* a new child can take a job */
    void (*on_warm)(void *context);  /* once, when every worker and clerk is ready */
    /* A child was lost before that, and is not started again. */
    void (*on_failure)(void *context, const char *reason);
    void *context;
};

/* All that it points to must outlive the children. */
struct children_setup {
    struct ev_loop *loop;
    const struct node_plan *plan;
    const struct child_config *config; /* what all of them are told alike */
    const struct sandboxing *sandboxing;
    int claims;         /* from claims_open */
    int64_t started_ms; /* when the node was */
    struct children_owner owner;
};

/* Whoever has given a job to the child in a slot. */
struct slot_user {
    void (*on_message)(void *context, const struct message *message);
    /* The child has gone. The user must vacate the slot. */
    void (*on_lost)(void *context, const char *reason);
    void *context;
};

/* The processes start when the event loop runs. Returns NULL with a fault. */
struct children *children_start(const struct children_setup *setup, struct fault *fault);
/* Once the event loop has ended. Frees them, and accepts NULL. */
void children_stop(struct children *children);

/*
 * Takes the slot whose child has been idle longest, and so is the likeliest to have a parked cell.
 * Returns NULL if none of the lane is idle.
 */
struct child_slot *children_occupy(struct children *children, enum lane lane,
                                   const struct slot_user *user);
void children_vacate(struct child_slot *slot);

/* Among the slots of the same role. */
int children_index(const struct child_slot *slot);
void children_send(const struct child_slot *slot, const struct message *message);
/* Kills the slot's child without waiting for it, tells the slot's user, and starts another. */
void children_replace(struct child_slot *slot, const char *reason);
