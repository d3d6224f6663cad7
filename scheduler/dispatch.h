/* What happens to a queued job: it is assigned, comes back, is cancelled or expires. */
#pragma once

#include "scheduler/scheduler.h"

void dispatch_init(struct scheduler *scheduler);
/* Expires what is overdue, then fills every free slot. */
void dispatch_run(struct scheduler *scheduler);
/* Takes one message of the signals stream. */
void dispatch_signal(struct scheduler *scheduler, const struct value *signal);
/* `member` is the node's record, or NULL once it is gone. */
void dispatch_update_node(struct scheduler *scheduler, const char *id, const struct value *member);
/* Takes on a job that was just queued. `record`, or NULL, is what a predecessor knew of it. */
void dispatch_adopt(struct scheduler *scheduler, struct queued *queued, const struct value *record);
void dispatch_cancel(struct scheduler *scheduler, const char *entry, const struct job *job);
