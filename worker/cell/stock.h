/*
 * A worker's parked cells: a shelf for each template, and one of plain cells. All that it takes to
 * destroy and replace them happens between jobs, in steps so short that a job hardly waits.
 */
#pragma once

#include "worker/cell/cell.h"
#include "worker/runtimes/templates.h"

enum { SHELF_CELLS = 4, STOCK_DYING = 4 };

struct shelf {
    int fork; /* the socket to this worker's fork of the template, or CELL_PLAIN */
    struct cell *cells[SHELF_CELLS]; /* oldest first */
};

struct stock {
    struct site site;
    struct shelf shelves[TEMPLATE_COUNT + 1]; /* by template; the last is the plain one */
    struct cell *used;
    struct cell *dying[STOCK_DYING]; /* killed, oldest first */
    int64_t idle_since_us;
    bool is_behind; /* the last job left its shelf empty */
};

/* Returns once every shelf has its parked cells. Close it even if this fails. */
int stock_open(struct stock *stock, const struct post *post, struct fault *fault);
void stock_close(struct stock *stock);

/*
 * A parked cell of a template, or of TEMPLATE_NONE, for a run with that memory limit. The stock
 * destroys it when it is next tended.
 */
struct cell *stock_take(struct stock *stock, enum template_id id, int64_t memory_mb,
                        struct fault *fault);

/*
 * Destroys the used cell, refills the shelves and warms the cells that are next, but returns as
 * soon as `interrupt` is readable. A failure means that this worker cannot go on.
 */
int stock_tend(struct stock *stock, int interrupt, struct fault *fault);
