/* Admitting or refusing one entry of the jobs stream. */
#pragma once

#include "scheduler/scheduler.h"

/* `payload` is NULL if the entry has no `job` field. */
void intake_entry(struct scheduler *scheduler, const char *entry, const struct value *payload);
