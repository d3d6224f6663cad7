/*
 * One cgroup in the node's branch. Each cell has one for its limits and its accounts. Each worker
 * has one, its slot, which pins its template forks and, on v1, also its cells.
 */
#pragma once

#include "common/config/settings.h"
#include "worker/cell/cgroup_tree.h"
#include "worker/cell/confinement/confine.h"

struct cgroup {
    const struct cgroup_tree *tree; /* NULL until created */
    char name[64];
    int dirs[CONTROLLER_COUNT]; /* by hierarchy; -1 in those where it does not exist */
    int oom_events;             /* v1 only: readable once memory has run out; otherwise -1 */
};

struct cgroup_usage {
    int64_t cpu_us, peak_bytes;
    bool ran_out;
};

/* `limits` is NULL for a slot. Call cgroup_remove even if this fails. */
int cgroup_create(struct cgroup *cgroup, const struct cgroup_tree *tree, const char *name, int cpu,
                  const struct limits *limits, struct fault *fault);
/* It must hold no process. */
void cgroup_remove(struct cgroup *cgroup);

/* Sets errno. Close them even if this fails. */
int cgroup_open_entrances(const struct cgroup *cgroup, struct cgroup_entrances *entrances);
void cgroup_close_entrances(struct cgroup_entrances *entrances);

/* EBUSY if more than that is in use already. */
int cgroup_limit_memory(const struct cgroup *cgroup, int64_t megabytes);
/* For a limit above the present one. */
int cgroup_raise_memory(const struct cgroup *cgroup, int64_t megabytes);
int cgroup_limit_processes(const struct cgroup *cgroup, int64_t processes);
/* Threads count too. -1 if it cannot be read. */
int64_t cgroup_count_processes(const struct cgroup *cgroup);
/* What it holds now, or -1. */
int64_t cgroup_memory_bytes(const struct cgroup *cgroup);
/* Whether the first thread of any of its processes is running, or waits for the CPU. */
bool cgroup_is_busy(const struct cgroup *cgroup);
void cgroup_measure(const struct cgroup *cgroup, struct cgroup_usage *usage);
