/* The nodes and their free slots. Like the policy, it does no I/O. */
#pragma once

#include <bsd/sys/queue.h>

#include "common/base/table.h"
#include "common/protocol/operations.h"

struct fleet_node {
    char *id;
    int64_t slots[LANE_COUNT], busy[LANE_COUNT];
    TAILQ_ENTRY(fleet_node) in_free[LANE_COUNT];
};

struct fleet {
    struct table nodes;
    TAILQ_HEAD(, fleet_node) free[LANE_COUNT];
};

void fleet_init(struct fleet *fleet);
void fleet_destroy(struct fleet *fleet);
/* Adds a node or changes its numbers of slots. */
void fleet_update(struct fleet *fleet, const char *id, const int64_t slots[LANE_COUNT]);
void fleet_remove(struct fleet *fleet, const char *id);
/* The id of a node with a free slot, taking nodes in turn; NULL if there is none. */
const char *fleet_next(const struct fleet *fleet, enum lane lane);
/* Whether exactly one slot of the lane is free, in the whole fleet. */
bool fleet_has_one_left(const struct fleet *fleet, enum lane lane);
/* Counts a slot as taken (1) or given back (-1). An unknown node is ignored. */
void fleet_occupy(struct fleet *fleet, const char *id, enum lane lane, int change);
