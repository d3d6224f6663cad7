/* Becoming and staying the one active scheduler. */
#pragma once

#include "scheduler/scheduler.h"

void lease_open(struct scheduler *scheduler, const struct address *address);
/* Hands the lease back, then ends the event loop. */
void lease_resign(struct scheduler *scheduler);
void lease_close(struct scheduler *scheduler);

/* Starts a script that acts only for the scheduler that leads. */
void lease_command(const struct scheduler *scheduler, struct command *command, const char *script);
/* Sends it, and steps down if it finds that another leads. */
void lease_send(struct scheduler *scheduler, const struct command *command);

/* A budget in bytes, lowered so that the queue and the replies together fit into Redis. */
int64_t lease_queue_budget(const struct scheduler *scheduler);
