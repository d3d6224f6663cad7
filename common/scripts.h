/* The Lua scripts in common/lua, each of which is one atomic change of the queue's state. */
#pragma once

#include "common/redis.h"

/* Sends every script. Call it first in on_up: Redis forgets scripts when it restarts. */
void scripts_load(struct redis *redis);

/* Starts the command that runs common/lua/<name>.lua; add the script's arguments to it. */
void scripts_command(struct command *command, const char *name, const char *prefix);
