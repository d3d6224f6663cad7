/* Implements cell_pool.h: a shelf of parked sandboxes for each kind of cell. */
#pragma once

#include "worker/cell/cell_pool.h"
#include "worker/cell/namespaces/sandbox.h"

/* A parked sandbox, as cell_take describes. The pool destroys it when it is next tended. */
struct sandbox *pool_take(struct cell_pool *pool, int kind, const struct limits *limits,
                          struct fault *fault);
