/* Prometheus's text format. No label holds anything that a job or a tenant chose. */
#pragma once

#include "common/base/value.h"

/* `reading` is from source_read. */
void metrics_write(struct buffer *out, struct arena *arena, const struct value *reading);
