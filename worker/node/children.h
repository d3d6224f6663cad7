/* The node's fixed set of workers, clerks and templates. Each is replaced when it dies or hangs. */
#pragma once

#include "worker/node/child.h"
#include "worker/node/node.h"

enum role { ROLE_WORKER = LANE_WORKER, ROLE_CLERK = LANE_CLERK, ROLE_TEMPLATE };

struct member {
    struct node *node;
    enum role role;
    int index, cpu;
    uid_t uid;
    struct child *child; /* NULL while it waits to be started again */
    bool ready;
    int failures;   /* in a row */
    ev_timer timer; /* until it must be ready, or until it is started again */
    struct attempt *attempt;
    int64_t since_us; /* when it was started, or last fell idle */
};

int children_start(struct node *node, struct fault *fault);
/* Once the event loop has ended. */
void children_stop(struct node *node);

/* The one that has been idle longest, and so is the likeliest to have a parked cell; or NULL. */
struct member *children_find_idle(const struct node *node, enum lane lane);
/* Kills a member without waiting for it, gives its attempt back, and starts another. */
void children_replace(struct member *member, const char *reason);
