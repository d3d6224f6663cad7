/* The events that the scheduler publishes itself. */
#pragma once

#include "scheduler/scheduler.h"

void outcome_accept(struct scheduler *scheduler, const char *entry, const struct job *job);
/* Ends a job that no node holds. One whose workers were all lost also leaves a dead letter. */
void outcome_publish(struct scheduler *scheduler, const char *entry, const struct job *job,
                     const struct value *result, int64_t bytes);
/* Ends an entry that names nobody to answer. */
void outcome_bury(struct scheduler *scheduler, const char *entry, const char *reason,
                  int64_t bytes);
