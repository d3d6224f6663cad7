/* The counts of each minute, as outcomes and percentiles. */
#pragma once

#include "common/value.h"

/* Every status that a result can have. Ends with NULL. */
extern const char *const series_statuses[];

/* The snapshot's `series`. */
struct value *series_build(struct arena *arena, const struct value *reading);
/* The sum of one field over the last five minutes. */
int64_t series_recent(struct arena *arena, const struct value *reading, const char *field);
/* The count in one bucket of the histogram `name`; the index after the last bound is the overflow.
 */
int64_t series_bucket(const struct value *counts, const char *name, const struct value *bounds,
                      size_t index);
