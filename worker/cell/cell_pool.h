/*
 * A worker's pool of cells, which it builds ahead of time so that a job finds one ready. All that
 * it takes to destroy and replace them happens between jobs, in steps so short that a job hardly
 * waits. namespaces/ implements it, and cell.h takes cells from it.
 */
#pragma once

#include <sys/types.h>

#include "common/config/settings.h"

struct cell_host;
struct cell_pool;

enum { CELL_POOL_MOST_SPARE = 4 };

/*
 * What waits in a cell: a template's interpreter, a command that was started ahead, or if it has
 * neither, a process that will execute the run's command line. That last kind is the plain one.
 */
struct cell_kind {
    const char *name;           /* for the log */
    const char *const *command; /* ends with NULL; see protocol.h. It must be on demand */
    int link;        /* the workers' end of the node's link to the template, borrowed; or -1 */
    int spare_cells; /* how many to keep ready: from 0 to CELL_POOL_MOST_SPARE */
    /* The kind that serves in its place if none is kept or ready. It takes the same request. */
    int fallback;
    bool on_demand;                           /* they are kept only while runs ask for them */
    int64_t least_memory_mb, least_processes; /* that one on demand needs */
};

/* It must outlast the pool, as must all that it points to. */
struct cell_config {
    const struct settings *settings; /* for the image, the time zone and the limits */
    const struct cell_host *host;
    const char *worker; /* its name, for the log */
    int index;          /* among the node's workers; a replacement has the same */
    int cpu;
    uid_t uid;                     /* that programs run as; no other worker on the machine has it */
    const struct cell_kind *kinds; /* the first has a template, and one is plain */
    int kind_count;
};

/*
 * Returns once the spare cells that are not on demand are ready, or NULL with a fault. It pins the
 * process to its CPU and may change how it sees the file system, so open the store afterwards.
 */
struct cell_pool *cell_pool_open(const struct cell_config *config, struct fault *fault);
/* Destroys all of its cells, and frees it. */
void cell_pool_close(struct cell_pool *pool);

/*
 * Destroys the used cell, replaces it and warms the cells that are next. It then waits to discard
 * what it keeps of earlier runs, but returns as soon as `interrupt` is readable. A failure means
 * that this worker cannot go on.
 */
int cell_pool_tend(struct cell_pool *pool, int interrupt, struct fault *fault);

/*
 * Makes this process the template that has loaded `preset`, and serves pools on its end of `link`.
 * It returns only on failure, and may by then have replaced descriptor 3.
 */
int cell_pool_become_template(const struct settings *settings, uid_t uid, const char *preset,
                              int link, struct fault *fault);
