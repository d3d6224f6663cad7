/* Who is waiting and for how long, from the scheduler's census or, failing that, a survey. */
#pragma once

#include "common/base/value.h"

/* Sets the snapshot's `priorities`, `tenants`, `oldest_ms` and `uncounted`. */
void backlog_add(struct value *snapshot, const struct value *reading);
