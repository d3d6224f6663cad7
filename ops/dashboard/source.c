#include "ops/dashboard/source.h"

#include "common/scripts.h"
#include "common/wire.h"

/* A failure is repeated for this long, so that requests do not each wait for a silent Redis. */
enum { REST_MS = 500 };

static void on_up(void *context)
{
    scripts_load(((struct source *)context)->redis);
}

void source_open(struct source *source, const struct command_line *line, int64_t silence_ms)
{
    *source = (struct source){.prefix = line->settings.prefix};
    if (address_from_settings(&source->address, &line->settings, &source->failure) < 0)
        options_fail(line, "%s", source->failure.message);
    struct redis_owner owner = {
        .on_up = on_up, .context = source, .silence_ms = silence_ms, .quiet = true};
    source->loop = ev_loop_new(EVFLAG_NOENV);
    source->redis = redis_open(source->loop, &source->address, &owner);
}

void source_close(struct source *source)
{
    redis_close(source->redis);
    if (source->loop)
        ev_loop_destroy(source->loop);
}

static const struct value *ask(struct source *source, struct arena *arena, bool history)
{
    struct command command = {0};
    scripts_command(&command, "status", source->prefix);
    command_add_int(&command, history);
    bool was_up = redis_is_up(source->redis);
    int64_t began_ms = monotonic_ms();
    const struct value *reply = redis_call(source->redis, &command, arena, &source->failure);
    /* Nothing watches the connection between readings, so it may have been closed long ago. */
    if (!reply && was_up && monotonic_ms() - began_ms < REST_MS)
        reply = redis_call(source->redis, &command, arena, &source->failure);
    if (!reply)
        source->resting_until_ms = monotonic_ms() + REST_MS;
    return reply;
}

struct value *source_read(struct source *source, struct arena *arena, bool history)
{
    const struct value *reply =
        monotonic_ms() < source->resting_until_ms ? NULL : ask(source, arena, history);
    struct value *reading = reply ? wire_decode_own(arena, reply->bytes, reply->size) : NULL;
    if (reading)
        return reading;
    reading = value_new(arena, VALUE_MAP);
    value_set_str(reading, "error", reply ? "its answer is unreadable" : source->failure.message);
    return reading;
}
