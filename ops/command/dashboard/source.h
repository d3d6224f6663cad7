/* A blocking, read-only view of a pool's Redis. */
#pragma once

#include "common/config/options.h"
#include "common/redis/redis.h"

/* It points into itself, so it must not be moved while it is open. */
struct source {
    struct ev_loop *loop;
    struct redis *redis;
    struct redis_url address;
    const char *prefix;
    struct fault failure;
    int64_t resting_until_ms;
};

#define AUTO_SOURCE __attribute__((cleanup(source_close)))

/* Connects on first use. Exits with a usage error if `line` names no usable Redis. */
void source_open(struct source *source, const struct command_line *line, int64_t silence_ms);
void source_close(struct source *source);

/*
 * A reading: the map that common/redis/lua/status.lua returns, with the hashes that it names as
 * `minutes`; or a map with only `error`. Without `history` it has five minutes, not an hour, and no
 * failures.
 */
struct value *source_read(struct source *source, struct arena *arena, bool history);
