/* Asking Redis for a job's payload: whole, or in parts if it will not send so much at once. */
#pragma once

#include "common/base/value.h"
#include "common/redis/command.h"

/* Start with one part. */
struct fetch {
    const char *prefix, *entry;
    int64_t bytes, parts;
};

/* Asks for what follows the first `offset` bytes. The command borrows from `scratch`. */
void fetch_command(const struct fetch *fetch, size_t offset, struct command *command,
                   struct buffer *scratch);
/* The bytes that a reply holds, or NULL if the job has gone. */
const struct value *fetch_part(const struct fetch *fetch, struct arena *arena,
                               const struct value *reply);
bool fetch_is_last(const struct fetch *fetch, const struct value *part);
/* Makes the parts smaller. Returns false once they are too many to be worth it. */
bool fetch_divide(struct fetch *fetch);
