/* Who is waiting, for the dashboard: only the scheduler knows a job's tenant and priority. */
#pragma once

#include "scheduler/dispatch.h"

/*
 * Appends the msgpack map that the key stats:queue holds, or nothing before `*due_us`, which it
 * then moves on. Counting visits every job, so a long queue is counted less often: it gets a
 * hundredth of the time.
 */
void queue_stats_take(const struct dispatch *dispatch, int64_t *due_us, struct buffer *out);
