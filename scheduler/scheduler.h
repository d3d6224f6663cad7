/*
 * The scheduler decides which node runs which job. It is disposable: all it knows is a copy of
 * what Redis holds, and on any doubt it drops that copy and reads it again.
 *
 * A job passes through four modules, each of which calls only those below it:
 *
 *   feed         reads the jobs and signals streams
 *   intake       admits or refuses one entry
 *   dispatch     assigns, retries, cancels and expires
 *   outcome      publishes the events that come from the scheduler itself
 *
 * They rest on these:
 *
 *   lease        becomes and stays the one active scheduler, and runs its scripts
 *   policy/      says which job and which node go next, and who gets room in the queue
 *   messages     decodes what the scripts say
 *   queued       is one unfinished job; `sendings` finds its resends
 *
 * This module owns them all, and starts and clears them as the lease is won and lost. With each
 * renewal it has `queue_stats` report who waits.
 */
#pragma once

#include "common/redis/redis_url.h"

/* Serves until SIGTERM or SIGINT, or until Redis proves unfit. Returns the exit code. */
int scheduler_serve(const struct settings *settings, const struct redis_url *url);
