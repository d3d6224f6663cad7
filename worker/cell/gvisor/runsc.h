/*
 * Starts gVisor's runsc as process 1 of a cell. The cell's namespaces, cgroup and folders are then
 * a second wall around the sandbox, and killing that one process ends all of it.
 */
#pragma once

#include "worker/cell/confinement/confine.h"
#include "worker/cell/gvisor/bundle.h"
#include "worker/cell/gvisor/checkpoint.h"

/* Where runsc_checkpoint leaves its files, in the cell. */
#define RUNSC_SAVED_FOLDER BUNDLE_FOLDER "/saved"

/* The caller owns all that it refers to. */
struct runsc {
    const struct gvisor_checkpoint *checkpoint;
    bool restores; /* otherwise the sandbox starts afresh, and the checkpoint is only begun */
    int users;     /* from users_make_namespace */
    int log;       /* takes what runsc and the sandbox's init have to say */
};

/* As confine_start. Of the cell's descriptors it uses only the control socket. */
pid_t runsc_start(const struct runsc *runsc, const struct confinement *confinement, int *pidfd);
/*
 * Saves the sandbox in the cell that has this init, and returns whether that succeeded. This
 * process can start no other afterwards.
 */
bool runsc_checkpoint(const struct runsc *runsc, int init_pidfd);

/* Makes a pipe for `log`, which never blocks: the reader's end, then runsc's. Sets errno. */
int runsc_make_log(int ends[2]);
/* Adds the start of what has been written there to a fault. */
void runsc_explain(int log, struct fault *fault);
