#include "worker/node/fetch.h"

#include "common/redis/scripts.h"

/* Each part costs Redis a copy of the whole. */
enum { PARTS_FACTOR = 4, MOST_PARTS = 16, SMALLEST_PART = 16 * 1024 };

static int64_t part_bytes(const struct fetch *fetch)
{
    return max_of(fetch->bytes / fetch->parts + 1, SMALLEST_PART);
}

void fetch_command(const struct fetch *fetch, size_t offset, struct command *command,
                   struct buffer *scratch)
{
    if (fetch->parts == 1) {
        buffer_printf(scratch, "%s:jobs", fetch->prefix);
        COMMAND_ADD(command, "XRANGE", scratch->data, fetch->entry, fetch->entry);
        return;
    }
    scripts_command(command, "slice", fetch->prefix);
    command_add(command, fetch->entry);
    command_add_int(command, (int64_t)offset);
    command_add_int(command, part_bytes(fetch));
}

const struct value *fetch_part(const struct fetch *fetch, struct arena *arena,
                               const struct value *reply)
{
    if (fetch->parts == 1)
        return value_get(value_pairs(arena, value_at(value_at(reply, 0), 1)), "job");
    return value_is(reply, VALUE_STR) ? reply : NULL;
}

bool fetch_is_last(const struct fetch *fetch, const struct value *part)
{
    return fetch->parts == 1 || (int64_t)part->size < part_bytes(fetch);
}

bool fetch_divide(struct fetch *fetch)
{
    if (part_bytes(fetch) > SMALLEST_PART)
        fetch->parts *= PARTS_FACTOR;
    return fetch->parts <= MOST_PARTS;
}
