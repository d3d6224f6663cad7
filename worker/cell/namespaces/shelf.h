/* The spare sandboxes of one kind, and what more of them are made from. */
#pragma once

#include "worker/cell/namespaces/sandbox.h"

struct shelf {
    struct cell_factory *factory;
    const struct cell_kind *kind;
    int depth;       /* how many it should hold */
    int fork;        /* the socket to this worker's fork of the template, or SANDBOX_NO_FORK */
    bool is_greeted; /* that fork has answered */
    struct gvisor_checkpoint checkpoint; /* under gVisor, in place of that */
    struct shelf *source; /* the one with the checkpoint to restore, which may be itself */
    struct sandbox *spare[CELL_POOL_MOST_SPARE]; /* oldest first */

    /* These are standby.h's, for a kind that is kept on demand. */
    int64_t wanted_until_ms; /* or 0 */
    int64_t barred_until_ms; /* after a failure */
    int64_t memory_mb;       /* of the run that asked last */
    int64_t fork_asked_ms;
};

/* Removes and returns the first of a list that ends at a NULL or at `room`. */
struct sandbox *shelf_shift(struct sandbox **sandboxes, size_t room);

/* Asks the template for a new fork, and then waits for its answer. */
int shelf_request_fork(struct shelf *shelf, struct fault *fault);
int shelf_await_fork(struct shelf *shelf, struct fault *fault);
/* Whether it has a fork that has answered and still lives. */
bool shelf_has_fork(const struct shelf *shelf);

/* A new sandbox, which is not put on the shelf. It waits for the template if it has to. */
struct sandbox *shelf_make_sandbox(struct shelf *shelf, struct fault *fault);
/* Destroys the spare sandboxes, and lets go of the template. */
void shelf_empty(struct shelf *shelf);
