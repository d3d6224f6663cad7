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

/* A warm interpreter, which one process of the node serves to all of its workers. */
struct cell_template {
    int link;        /* the workers' end of the node's link to that process; borrowed */
    int spare_cells; /* how many to keep ready: from 1 to CELL_POOL_MOST_SPARE */
};

/* It must outlast the pool, as must all that it points to. */
struct cell_config {
    const struct settings *settings; /* for the image, the time zone and the limits */
    const struct cell_host *host;
    const char *worker; /* its name, for the log */
    int index;          /* among the node's workers; a replacement has the same */
    int cpu;
    uid_t uid; /* that programs run as; no other worker on the machine has it */
    const struct cell_template *templates;
    int template_count;
    int spare_plain_cells; /* as spare_cells, for those of no template */
};

/*
 * Returns once all spare cells are ready, or NULL with a fault. It pins the process to its CPU and
 * may change how it sees the file system, so open the store afterwards.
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
