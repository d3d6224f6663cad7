/* What one worker prepares once and builds all its cells from. */
#pragma once

#include "worker/cell/cell_host.h"
#include "worker/cell/cell_pool.h"
#include "worker/cell/namespaces/cgroup.h"

struct cell_factory {
    const struct cell_config *config;
    struct arena arena;
    int home; /* the worker's own mount namespace, which has the store */
    struct confine_policy policy;
    struct cgroup slot;
    int64_t cells_made;
};

/* Pins the process and moves it into a new mount namespace; open the store afterwards. */
int cell_factory_open(struct cell_factory *factory, const struct cell_config *config,
                      struct fault *fault);
void cell_factory_close(struct cell_factory *factory);
