/* The events that the scheduler publishes itself. */
#pragma once

#include "scheduler/lease.h"
#include "scheduler/queued.h"

void outcome_accept(struct lease *lease, const char *entry, const struct job *job);
/* Ends a job that no node holds. One whose workers were all lost also leaves a dead letter. */
void outcome_publish(struct lease *lease, const char *entry, const struct job *job,
                     const struct value *result, int64_t bytes);
/* Ends an entry that names nobody to answer. */
void outcome_bury(struct lease *lease, const char *entry, const char *reason, int64_t bytes);
/*
 * Marks `target` as cancelled in Redis, and leaves the answer to the cancel job there until the
 * target ends. `result` is the answer if it came too late; this changes it into the other one.
 */
void outcome_cancel(struct lease *lease, const char *entry, const struct job *job,
                    struct value *result, const struct queued *target);
