/* The node's branch of the cgroup hierarchies, v2 or v1: `sandpool-NAME` beneath its own cgroup. */
#pragma once

#include "common/base/fault.h"

enum controller {
    CONTROLLER_MEMORY,
    CONTROLLER_PIDS,
    CONTROLLER_CPUACCT,
    CONTROLLER_CPUSET,
    CONTROLLER_CPU,
    CONTROLLER_COUNT,
};

/* Plain data, which the node hands to its workers. */
struct cgroup_tree {
    bool unified;
    int count;
    char paths[CONTROLLER_COUNT][1024]; /* the branch in each hierarchy */
    int hierarchy[CONTROLLER_COUNT];    /* which of those has a controller */
};

/* Also clears what a predecessor of the same name left. Call cgroup_tree_remove even on failure. */
int cgroup_tree_create(struct cgroup_tree *tree, const char *name, struct fault *fault);
void cgroup_tree_remove(const struct cgroup_tree *tree);

/* Kills whatever is in the branch's cgroups whose names start with `prefix`, and removes them. */
int cgroup_tree_clear(const struct cgroup_tree *tree, const char *prefix, struct fault *fault);

/* A new v1 cpuset is unusable until it has been given values; this copies one from its parent. */
int cgroup_tree_inherit(int dir, const char *file);
