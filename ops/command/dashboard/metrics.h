/* The pool's metrics. No label holds anything that a job or a tenant chose. */
#pragma once

#include "ops/command/snapshot/reading.h"

void metrics_write(struct buffer *out, struct arena *arena, const struct pool_reading *reading);
