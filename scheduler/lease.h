/* Becoming and staying the one active scheduler. */
#pragma once

#include "scheduler/scheduler.h"

void lease_open(struct scheduler *scheduler, const struct redis_url *address);
/* Hands the lease back, then ends the event loop. */
void lease_resign(struct scheduler *scheduler);
void lease_close(struct scheduler *scheduler);

/* Starts a script that acts only for the scheduler that leads. */
void lease_command(const struct scheduler *scheduler, struct command *command, const char *script);
/* Sends it, and steps down if it finds that another leads. */
void lease_send(struct scheduler *scheduler, const struct command *command);

/*
 * Returns the list to which one more job's items are to be pushed, made in the list's arena.
 * Whoever gathers calls lease_flush before returning to the event loop, so no job waits for
 * another. lease_send flushes too, so nothing overtakes what was gathered.
 */
struct value *lease_gather(struct scheduler *scheduler, enum batch_kind kind);
void lease_flush(struct scheduler *scheduler);

/* A budget in bytes, lowered so that the queue and the replies together fit into Redis. */
int64_t lease_queue_budget(const struct scheduler *scheduler);
