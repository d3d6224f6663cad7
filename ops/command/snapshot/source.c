#include "ops/command/snapshot/source.h"

#include "common/protocol/wire.h"
#include "common/redis/scripts.h"

/* A failure is repeated for this long, so that requests do not each wait for a silent Redis. */
enum { REST_MS = 500 };

static void on_up(void *context)
{
    scripts_load(((struct status_source *)context)->connection.redis);
}

void source_open(struct status_source *source, const struct command_line *line, int64_t silence_ms)
{
    *source = (struct status_source){0};
    const struct redis_owner owner = {.on_up = on_up, .context = source, .silence_ms = silence_ms};
    if (blocking_open(&source->connection, &line->settings, owner, &source->failure) < 0)
        options_fail(line, "%s", source->failure.message);
}

void source_close(struct status_source *source)
{
    blocking_close(&source->connection);
}

static const struct value *ask(struct status_source *source, struct arena *arena, bool history)
{
    struct command command = {0};
    scripts_command(&command, "status", source->connection.prefix);
    command_add_int(&command, history);
    bool was_up = redis_is_up(source->connection.redis);
    int64_t began_ms = monotonic_ms();
    const struct value *reply =
        redis_call(source->connection.redis, &command, arena, &source->failure);
    /* Nothing watches the connection between readings, so it may have been closed long ago. */
    if (!reply && was_up && monotonic_ms() - began_ms < REST_MS)
        reply = redis_call(source->connection.redis, &command, arena, &source->failure);
    return reply;
}

static void on_minute(void *minutes, const struct value *reply)
{
    struct value *list = minutes;
    if (!reply)
        return;
    struct value *copy = value_push(list, value_new(list->arena, VALUE_LIST));
    for (size_t i = 0; i < value_count(reply); i++)
        value_push_str(copy, value_str(value_at(reply, i)));
}

/* One round trip. Replies come in order, so the last one's wait covers all. NULL if any fails. */
static const struct value *fetch_minutes(struct status_source *source, struct arena *arena,
                                         const struct value *keys)
{
    struct redis *redis = source->connection.redis;
    struct value *minutes = value_new(arena, VALUE_LIST);
    for (size_t i = 0; i < value_count(keys); i++) {
        struct command command = {0};
        COMMAND_ADD(&command, "HGETALL", value_str(value_at(keys, i)));
        if (i + 1 < value_count(keys))
            redis_send(redis, &command, on_minute, minutes);
        else
            on_minute(minutes, redis_call(redis, &command, arena, &source->failure));
    }
    return value_count(minutes) == value_count(keys) ? minutes : NULL;
}

static int read_all(struct status_source *source, struct arena *arena, bool history,
                    struct pool_reading *reading)
{
    const struct value *reply = ask(source, arena, history);
    if (!reply)
        return -1;
    const struct value *answer = wire_decode_own(arena, reply->bytes, reply->size);
    if (!answer)
        return FAULT(&source->failure, NULL, "its answer is unreadable");
    const struct value *minutes = fetch_minutes(source, arena, reading_minute_keys(answer));
    if (!minutes)
        return -1;
    *reading = reading_decode(arena, answer, minutes);
    return 0;
}

struct pool_reading source_read(struct status_source *source, struct arena *arena, bool history)
{
    if (monotonic_ms() >= source->resting_until_ms) {
        struct pool_reading reading;
        if (read_all(source, arena, history, &reading) == 0)
            return reading;
        source->resting_until_ms = monotonic_ms() + REST_MS;
    }
    return (struct pool_reading){.error = arena_text(arena, source->failure.message)};
}
