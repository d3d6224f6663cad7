/* A worker's parked cells: one for each template, and a plain one. They are replaced between jobs.
 */
#pragma once

#include "worker/cell/cell.h"
#include "worker/runtimes/templates.h"

struct shelf {
    int fork; /* the socket to this worker's fork of the template, or CELL_PLAIN */
    struct cell *cell;
};

struct stock {
    struct site site;
    struct shelf shelves[TEMPLATE_COUNT + 1]; /* by template; the last is the plain one */
    struct cell *used;
};

/* Returns once every shelf has a parked cell. Close it even if this fails. */
int stock_open(struct stock *stock, const struct post *post, struct fault *fault);
void stock_close(struct stock *stock);

/* A parked cell of a template, or TEMPLATE_NONE. The stock destroys it when it is next tended. */
struct cell *stock_take(struct stock *stock, enum template_id id, struct fault *fault);

/*
 * Destroys the used cell and refills the shelves, but returns as soon as `interrupt` is readable.
 * A failure means that this worker cannot go on.
 */
int stock_tend(struct stock *stock, int interrupt, struct fault *fault);
