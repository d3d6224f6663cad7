/* The top of `sandpool status`: whether the pool is healthy, and its main figures. */
#pragma once

#include "ops/command/snapshot/snapshot.h"

void summary_write(struct buffer *out, struct arena *arena, const struct pool_snapshot *snapshot);
