/*
 * The node is a machine's one connection to the queue. It holds the lease, relays jobs to its
 * children and their events to Redis, and replaces a child that dies or hangs. Once it is running,
 * its event loop never touches the store, so slow storage cannot cost it its lease.
 *
 * Each module uses only those listed after it, and reaches the others through callbacks.
 *
 *   node.c           starting, connecting the parts, and stopping
 *   space.c          reporting how full the store is
 *   membership.c     the connections, the lease, and reading the node's stream
 *   attempts.c       taking each job from Redis to a child, and its result back
 *   held_job.c       what is kept of such a job, and its questions for Redis
 *   fetch.c          asking for a payload
 *   carrier.c        the connection for large payloads and results
 *   children.c       keeping workers, clerks and templates alive
 *   child_process.c  one child process and its link
 *   sandboxing.c     what the workers' cells need from the node
 *   claims.c         its name and uids, against other nodes on the machine
 */
#pragma once

#include "worker/node/node_plan.h"

/* Returns the exit status. */
int node_run(const struct node_plan *plan);
