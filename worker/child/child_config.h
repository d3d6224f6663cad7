/*
 * All that a child of the node is told. Children are the node's own binary executed afresh, with an
 * empty environment, so they hold no Redis credential and nothing of earlier jobs.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "common/config/settings.h"
#include "common/protocol/job.h"
#include "worker/cell/cell_host.h"

/* A worker also has the request socket of each template, in the order of `templates`. */
enum { CHILD_LINK_FD = 3, CHILD_FIRST_TEMPLATE_FD = 4 };

struct child_config {
    /* Without those for reaching Redis. Nor has it the tenants' limits, which come with jobs. */
    struct settings settings;
    char store[PATH_MAX];
    char name[JOB_NAME_SIZE + 16]; /* "NODE/INDEX" */
    int index;                     /* among the node's children of the same role */
    int cpu;
    uid_t uid;
    struct cell_host host;
};
