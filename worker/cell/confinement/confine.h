/* The birth of a cell's init: from a root copy of the worker to a confined, fresh program. */
#pragma once

#include "worker/cell/cell_factory.h"
#include "worker/cell/confinement/protocol.h"

/* In the cell's /run, which holds all that it can write. Only root can enter this folder. */
#define CONFINE_HIDDEN ".cell"

struct confinement {
    const struct cell_factory *factory;
    const struct cgroup *cgroup;
    int fds[CELL_STATUS_FD + 1]; /* by the number that each is to have */
    bool spawns;
};

/*
 * Starts the init in new namespaces and returns its process id, or -1 with errno. If a step fails
 * in the child, that is reported on the control socket.
 */
pid_t confine_start(const struct confinement *confinement, int *pidfd);
