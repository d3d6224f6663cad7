/* The birth of a cell's init: from a root copy of the worker to a confined, fresh program. */
#pragma once

#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/config/settings.h"
#include "worker/cell/confinement/protocol.h"

/* In the cell's /run, which holds all that it can write. Only root can enter this folder. */
#define CONFINE_HIDDEN ".cell"

enum { CONFINE_MAX_ENTRANCES = 8 };

/* A cgroup, as the open files to which a process writes "0" to join it: one for each hierarchy. */
struct cgroup_entrances {
    int count;
    int fds[CONFINE_MAX_ENTRANCES];
};

/* What is the same for all of a worker's cells. The caller owns all that it refers to. */
struct confine_policy {
    uid_t uid; /* also the gid */
    const struct limits *limits;
    int base;             /* the mount namespace, made by root_enter, that each cell copies */
    char **environment;   /* from root_environment */
    struct buffer filter; /* from filter_compile */
    struct cgroup_entrances slot; /* the worker's cgroup, which its template forks join */
    bool init_joins_slot;         /* before it joins the cell's own cgroup */
};

/* One cell. The caller closes the descriptors once the init and any runner have been started. */
struct confinement {
    const struct confine_policy *policy;
    struct cgroup_entrances cgroup;
    int fds[CELL_STATUS_FD + 1]; /* the cell's ends, by the number that each is to have */
    bool spawns;                 /* the init starts the program, and no runner will come */
};

/*
 * Starts the init in new namespaces and returns its process id, or -1 with errno. If a step fails
 * in the child, that is reported on the control socket.
 */
pid_t confine_start(const struct confinement *confinement, int *pidfd);

/* Mounts a tmpfs with the size and the number of inodes that a run may use. Sets errno. */
int confine_mount_scratch(const char *path, mode_t mode, const struct limits *limits);
