/* Reading the jobs stream, and the signals by which nodes report. */
#pragma once

#include "scheduler/scheduler.h"

void feed_open(struct scheduler *scheduler, const struct redis_url *address);
/* Reads every job again, matching it with the snapshot that lead.lua gave, and then follows. */
void feed_restart(struct scheduler *scheduler, const struct value *snapshot);
void feed_forget_snapshot(struct scheduler *scheduler);
