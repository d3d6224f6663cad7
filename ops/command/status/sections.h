/* The tables of `sandpool status`: the queue, nodes, running jobs, failures and dead letters. */
#pragma once

#include "ops/command/snapshot/snapshot.h"

void sections_write(struct buffer *out, struct arena *arena, const struct pool_snapshot *snapshot);
