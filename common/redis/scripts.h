/*
 * The Lua scripts, each of which is one atomic step on the queue's state. In common/redis/lua:
 *
 *   library/    functions that every script may call, numbered in the order in which they are read
 *   scheduler/  the scripts that the scheduler runs
 *   node/       the scripts that a node runs
 *   status/     the scripts that only report: the state of the pool, and a user's rights
 *
 * A script is known by its file's name alone, so no two folders may use the same one.
 */
#pragma once

#include "common/redis/redis.h"

/* Sends every script. Call it first in on_up: Redis forgets scripts when it restarts. */
void scripts_load(struct redis *redis);

/*
 * Starts the command that runs <name>.lua; add the script's arguments to it. `finish` takes several
 * jobs in one call, but give it one and expect one answer: the connection joins such commands.
 */
void scripts_command(struct command *command, const char *name, const char *prefix);

/*
 * Fails the connection, naming what is missing, unless the server has every command that `part`
 * ("scheduler" or "node") uses and lets this user run it. Returns as redis_send does.
 */
bool scripts_require_rights(struct redis *redis, const char *prefix, const char *part,
                            redis_callback *callback, void *context);

/*
 * Asks for the text that `lead` and `join` take last, since some servers have INFO but not within
 * scripts. The reply is nil from a server that has none at all. Returns as redis_send does.
 */
bool scripts_ask_memory(struct redis *redis, redis_callback *callback, void *context);
/* Logs a warning if that reply leaves the eviction policy unknown. */
void scripts_warn_of_unknown_policy(const struct value *memory);
