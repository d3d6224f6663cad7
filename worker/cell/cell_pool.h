/*
 * A worker's parked cells: a shelf for each template, and one of plain cells. All that it takes to
 * destroy and replace them happens between jobs, in steps so short that a job hardly waits.
 */
#pragma once

#include "worker/cell/cell.h"
#include "worker/runtimes/templates.h"

enum { SHELF_CELLS = 4, CELL_POOL_DYING = 4 };

struct shelf {
    int fork; /* the socket to this worker's fork of the template, or CELL_PLAIN */
    struct cell *cells[SHELF_CELLS]; /* oldest first */
};

struct cell_pool {
    struct cell_factory factory;
    struct shelf shelves[TEMPLATE_COUNT + 1]; /* by template; the last is the plain one */
    struct cell *used;
    struct cell *dying[CELL_POOL_DYING]; /* killed, oldest first */
    int64_t idle_since_us;
    bool is_behind; /* the last job left its shelf empty */
};

/* Returns once every shelf has its parked cells. Close it even if this fails. */
int cell_pool_open(struct cell_pool *pool, const struct child_config *config, struct fault *fault);
void cell_pool_close(struct cell_pool *pool);

/*
 * A parked cell of a template, or of TEMPLATE_NONE, for a run with that memory limit. The pool
 * destroys it when it is next tended.
 */
struct cell *cell_pool_take(struct cell_pool *pool, enum template_id id, int64_t memory_mb,
                            struct fault *fault);

/*
 * Destroys the used cell, refills the shelves and warms the cells that are next, but returns as
 * soon as `interrupt` is readable. A failure means that this worker cannot go on.
 */
int cell_pool_tend(struct cell_pool *pool, int interrupt, struct fault *fault);
