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

/* Runs a script that takes one number and answers in msgpack. */
static const struct value *ask(struct status_source *source, struct arena *arena,
                               const char *script, int64_t argument)
{
    struct command command = {0};
    scripts_command(&command, script, source->connection.prefix);
    command_add_int(&command, argument);
    bool was_up = redis_is_up(source->connection.redis);
    int64_t began_ms = monotonic_ms();
    const struct value *reply =
        redis_call(source->connection.redis, &command, arena, &source->failure);
    /* Nothing watches the connection between readings, so it may have been closed long ago. */
    if (!reply && was_up && monotonic_ms() - began_ms < REST_MS)
        reply = redis_call(source->connection.redis, &command, arena, &source->failure);
    const struct value *answer = reply ? wire_decode_own(arena, reply->bytes, reply->size) : NULL;
    if (reply && !answer)
        fault_format(&source->failure, NULL, "its answer is unreadable");
    return answer;
}

static void on_hash(void *hashes, const struct value *reply)
{
    struct value *list = hashes;
    if (!reply)
        return;
    struct value *copy = value_push(list, value_new(list->arena, VALUE_LIST));
    for (size_t i = 0; i < value_count(reply); i++)
        value_push_str(copy, value_str(value_at(reply, i)));
}

/* One round trip. Replies come in order, so the last one's wait covers all. NULL if any fails. */
static const struct value *fetch_hashes(struct status_source *source, struct arena *arena,
                                        const struct value *keys)
{
    struct redis *redis = source->connection.redis;
    struct value *hashes = value_new(arena, VALUE_LIST);
    for (size_t i = 0; i < value_count(keys); i++) {
        struct command command = {0};
        COMMAND_ADD(&command, "HGETALL", value_str(value_at(keys, i)));
        if (i + 1 < value_count(keys))
            redis_send(redis, &command, on_hash, hashes);
        else
            on_hash(hashes, redis_call(redis, &command, arena, &source->failure));
    }
    return value_count(hashes) == value_count(keys) ? hashes : NULL;
}

static int read_all(struct status_source *source, struct arena *arena, bool history,
                    struct pool_reading *reading)
{
    const struct value *answer = ask(source, arena, "status", history);
    if (!answer)
        return -1;
    const struct value *minutes = fetch_hashes(source, arena, reading_minute_keys(answer));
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

int source_read_usage(struct status_source *source, struct arena *arena, int64_t days,
                      struct usage_report *report)
{
    if (monotonic_ms() < source->resting_until_ms)
        return -1;
    const struct value *answer = ask(source, arena, "usage", days);
    if (!answer) {
        source->resting_until_ms = monotonic_ms() + REST_MS;
        return -1;
    }
    const struct value *hashes = fetch_hashes(source, arena, usage_report_keys(answer));
    return hashes ? usage_report_decode(report, arena, answer, hashes, &source->failure) : -1;
}
