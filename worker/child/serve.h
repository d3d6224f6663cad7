/* The loop of a worker or clerk: it takes jobs from its node, and does its chores in between. */
#pragma once

#include "worker/child/child_config.h"

struct cell_pool;

/* `pool` is NULL in a clerk. Returns 0 once the node has gone. */
int serve_jobs(const struct child_config *config, const struct value *image, int store,
               struct cell_pool *pool, struct fault *fault);
