/* A blocking, read-only view of a pool's Redis. */
#pragma once

#include "common/client/blocking.h"
#include "common/config/options.h"
#include "ops/command/snapshot/reading.h"
#include "ops/command/snapshot/usage_report.h"

/* It points into itself, so it must not be moved while it is open. */
struct status_source {
    struct blocking_redis connection;
    struct fault failure;
    int64_t resting_until_ms;
};

#define AUTO_SOURCE __attribute__((cleanup(source_close)))

/* Connects on first use. Exits with a usage error if `line` names no usable Redis. */
void source_open(struct status_source *source, const struct command_line *line, int64_t silence_ms);
void source_close(struct status_source *source);

/* Without `history`, the reading has five minutes instead of an hour, and no failures. */
struct pool_reading source_read(struct status_source *source, struct arena *arena, bool history);
/* Reads today and the days before it, up to `days` in all. Returns -1 with the source's failure. */
int source_read_usage(struct status_source *source, struct arena *arena, int64_t days,
                      struct usage_report *report);
