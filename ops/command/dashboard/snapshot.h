/* The state of a pool as /api/status and `sandpool status --json` give it. */
#pragma once

#include "common/base/value.h"

/* `reading` is from source_read. The two share values, and some of the reading's are completed. */
struct value *snapshot_build(struct arena *arena, const struct value *reading);
