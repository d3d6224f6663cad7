/* A snapshot as /api/status and `sandpool status --json` give it. */
#pragma once

#include "ops/command/snapshot/snapshot.h"

struct value *snapshot_json(struct arena *arena, const struct pool_snapshot *snapshot);
