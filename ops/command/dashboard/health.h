/* Whether the pool is healthy, and if not, why. */
#pragma once

#include "common/base/value.h"

/* Sets a snapshot's `problems`, errors first, and `healthy`, which means that none is an error. */
void health_judge(struct value *snapshot, const struct value *reading);
