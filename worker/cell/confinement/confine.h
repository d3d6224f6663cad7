/*
 * The one ordered list of steps that confine a process. A cell's init takes its steps all at once.
 * A warm runner takes the last of its own, and inherits the rest from the template that it is a
 * fork of. This module is also part of library/main.c, which says what it may call.
 */
#pragma once

#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/config/settings.h"
#include "worker/cell/confinement/protocol.h"

/* In the cell's /run, a tmpfs. Only root can enter this folder. */
#define CONFINE_HIDDEN ".cell"

enum { CONFINE_MAX_ENTRANCES = 8 };
/* From linux/mount.h, which clashes with sys/mount.h in some versions of libc. */
enum { CONFINE_TREE_CLONE = 1, CONFINE_MOVE_FROM_FD = 4 };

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
    struct buffer reaper_filter;  /* from filter_compile_reaper */
    struct cgroup_entrances slot; /* the worker's cgroup, which its template forks join */
    bool init_joins_slot;         /* before it joins the cell's own cgroup */
};

/* Detached mounts of a cell's folders on a disk. With -1, the folder is in its tmpfs instead. */
struct confine_disk {
    int workspace, tmp;
};

/* One cell. The caller closes the descriptors once the init and any runner have been started. */
struct confinement {
    const struct confine_policy *policy;
    struct cgroup_entrances cgroup;
    int fds[CELL_STATUS_FD + 1]; /* the cell's ends, by the number that each is to have */
    bool spawns;                 /* the init starts the program, and no runner will come */
    int init;                    /* the init's pidfd; only a runner has it */
    struct confine_disk disk;    /* only an init has it */
    /* If set, the init takes these steps in place of its own. They return as confine_take_steps. */
    const char *(*take_steps)(struct confinement *cell, const void *context);
    const void *context;
};

/* Who takes a step. A runner inherits the three stages that come before its own. */
enum confine_stage {
    CONFINE_INIT = 1 << 0,
    CONFINE_BEFORE_PYTHON = 1 << 1, /* a template, before it executes Python */
    CONFINE_TEMPLATE = 1 << 2,      /* and after, since executing would cost it its capabilities */
    CONFINE_FORK = 1 << 3,          /* a worker's fork of the template */
    CONFINE_RUNNER = 1 << 4,
    /* Under gVisor, runsc is the init. It takes steps of its own after each of these two stages. */
    CONFINE_RUNSC_ROOT = 1 << 5,
    CONFINE_RUNSC = 1 << 6,
    CONFINE_GUEST = 1 << 7, /* a program, towards gVisor's kernel */
};

/*
 * Takes a stage's steps in this process, which must have one thread, and keeps `cell->fds` up to
 * date. A template's stages read nothing from `cell`. Returns NULL, or with errno the purpose of
 * the step that failed; the process must then exit.
 */
const char *confine_take_steps(enum confine_stage stage, struct confinement *cell);
/* Tells the worker on a cell's control socket. Returns -1 if that fails. */
int confine_report_failure(int control, const char *purpose, const char *cause);

/*
 * Starts the init in new namespaces and returns its process id, or -1 with errno. If a step fails
 * in the child, that is reported on the control socket.
 */
pid_t confine_start(const struct confinement *confinement, int *pidfd);

/* How many files and folders a run may make. */
int64_t confine_inodes(const struct limits *limits);
/* Mounts a tmpfs with the size and the number of inodes that a run may use. Sets errno. */
int confine_mount_scratch(const char *path, mode_t mode, const struct limits *limits);
/* Gives such a mount, open as `root` from any namespace, the size for other limits. Sets errno. */
int confine_resize_scratch(int root, const struct limits *limits);
/* Shows what is now mounted as the workspace under its other names too. Sets errno. */
int confine_mount_aliases(void);
