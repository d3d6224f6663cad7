/* Implements cell_pool.h: a shelf of parked sandboxes for each template, and one of plain ones. */
#pragma once

#include "worker/cell/cell_pool.h"
#include "worker/cell/namespaces/sandbox.h"

/*
 * A parked sandbox of a template, or for CELL_PLAIN of none, for a run with those limits. The
 * pool destroys it when it is next tended.
 */
struct sandbox *pool_take(struct cell_pool *pool, int template_index, const struct limits *limits,
                          struct fault *fault);
