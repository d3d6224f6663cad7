/* What one worker prepares once and builds all its cells from. */
#pragma once

#include "worker/cell/cell_host.h"
#include "worker/cell/cell_pool.h"
#include "worker/cell/namespaces/cgroup.h"
#include "worker/cell/namespaces/disk.h"
#include "worker/cell/namespaces/kept_layers.h"

struct cell_factory {
    const struct cell_config *config;
    struct arena arena;
    int home;  /* the worker's own mount namespace, which has the store */
    int users; /* under gVisor, the user namespace for runsc; otherwise -1 */
    struct confine_policy policy;
    struct cgroup slot;
    struct disk disk;
    int64_t disk_failed_ms; /* when the host last failed to provide one, or 0 */
    struct kept_layers layers;
    int64_t cells_made;
};

/* Pins the process and moves it into a new mount namespace; open the store afterwards. */
int cell_factory_open(struct cell_factory *factory, const struct cell_config *config,
                      struct fault *fault);
void cell_factory_close(struct cell_factory *factory);

/*
 * Makes a disk for runs with these limits in place of the present one, on which no cell may be
 * left. If the host cannot provide one, that is logged, and new cells write to memory.
 */
void cell_factory_make_disk(struct cell_factory *factory, const struct limits *limits);
