/* Who is waiting, for the dashboard: only the scheduler knows a waiting job's tenant and priority.
 */
#pragma once

#include "scheduler/scheduler.h"

/*
 * Appends the msgpack map that the key stats:queue holds, or nothing if it is too soon. Counting
 * visits every job, so a long queue is counted less often: it gets a hundredth of the time.
 */
void queue_stats_take(struct scheduler *scheduler, struct buffer *out);
