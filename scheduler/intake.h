/* Admitting or refusing one entry of the jobs stream. */
#pragma once

#include "scheduler/scheduler.h"

/* `payload` is NULL if the entry has no `job` field. */
void intake_entry(struct scheduler *scheduler, const char *entry, const struct value *payload);
/* For a job of `bytes` that Redis will not hand over. `outline` is as common/redis/lua/peek.lua
 * gives it.
 */
void intake_unreadable(struct scheduler *scheduler, const char *entry, const struct value *outline,
                       int64_t bytes);
