/* What a node sets up on its machine for all of its cells. namespaces/ implements it. */
#pragma once

#include "worker/cell/cgroup_tree.h"

/* All nodes of a machine share this folder, which only root can enter. */
#define CELL_HOST_FOLDER "/run/sandpool"

/* Plain data, which the node copies to its workers without looking inside. Start from {0}. */
struct cell_host {
    struct cgroup_tree cgroups;
};

/*
 * No other running node of the machine may have that name, because this clears what the last one
 * that had it left. Call cell_host_close even on failure.
 */
int cell_host_open(struct cell_host *host, const char *node, struct fault *fault);
/* Ends whatever is left of the node's cells. */
void cell_host_close(const struct cell_host *host);

/* Makes the link to a template: the workers' end, then the template's. Requests can wait in it. */
int cell_host_link_template(int ends[2], struct fault *fault);
