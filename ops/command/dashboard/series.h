/* The counts of each minute, as outcomes and percentiles. */
#pragma once

#include "common/base/value.h"

/* Every status that a result can have. Ends with NULL. */
extern const char *const series_statuses[];

/* The snapshot's `series`. */
struct value *series_build(struct arena *arena, const struct value *reading);
/* The sum of one field over the last five minutes. */
int64_t series_recent(struct arena *arena, const struct value *reading, const char *field);
