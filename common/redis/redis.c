#include "common/redis/redis.h"

#include <stdlib.h>

#include "common/redis/joint.h"
#include "common/redis/sentinel.h"

struct redis {
    struct ev_loop *loop;
    const struct redis_url *url;
    struct redis_connection *connection;
    struct sentinel *sentinel; /* NULL unless the URL names sentinels */
    struct joint joint;
};

static void on_master(void *context, const struct endpoint *master)
{
    connection_set_master(context, master);
}

static void on_no_master(void *context, const char *reason, bool lasting)
{
    connection_miss_master(context, reason, lasting);
}

struct redis *redis_open(struct ev_loop *loop, const struct redis_url *url,
                         const struct redis_owner *owner)
{
    struct redis *redis = must_alloc(sizeof *redis);
    *redis = (struct redis){loop, url, connection_open(loop, url, owner)};
    redis->joint = (struct joint){loop, redis->connection};
    struct sentinel_owner follower = {on_master, on_no_master, redis->connection, owner->silence_ms,
                                      owner->quiet};
    if (*url->master)
        redis->sentinel = sentinel_open(loop, url, &follower);
    return redis;
}

void redis_close(struct redis *redis)
{
    if (!redis)
        return;
    joint_flush(&redis->joint);
    sentinel_close(redis->sentinel);
    connection_close(redis->connection);
    free(redis);
}

bool redis_is_up(const struct redis *redis)
{
    return connection_is_up(redis->connection);
}

void redis_reset(struct redis *redis, const char *reason)
{
    joint_flush(&redis->joint);
    connection_reset(redis->connection, reason);
}

bool redis_send(struct redis *redis, const struct command *command, redis_callback *callback,
                void *context)
{
    return joint_send(&redis->joint, command, callback, context);
}

struct blocking_call {
    struct arena *arena;
    struct value *reply;
    bool done;
};

struct value *redis_copy_reply(struct arena *arena, const struct value *value)
{
    if (value->type == VALUE_STR)
        return value_new_strn(arena, value->bytes, value->size);
    if (value->type == VALUE_INT)
        return value_new_int(arena, value->number);
    struct value *twin = value_new(arena, value->type);
    for (size_t i = 0; i < value_count(value); i++)
        value_push(twin, redis_copy_reply(arena, value_at(value, i)));
    return twin;
}

static void on_called(void *context, const struct value *reply)
{
    struct blocking_call *call = context;
    call->reply = reply ? redis_copy_reply(call->arena, reply) : NULL;
    call->done = true;
}

struct value *redis_call(struct redis *redis, const struct command *command, struct arena *arena,
                         struct fault *fault)
{
    ev_now_update(redis->loop);
    unsigned patience = (unsigned)max_of(redis->url->host_count, 1);
    for (unsigned before = connection_failure_count(redis->connection);
         !redis_is_up(redis) && connection_failure_count(redis->connection) - before < patience;)
        ev_run(redis->loop, EVRUN_ONCE);
    struct blocking_call call = {.arena = arena};
    if (redis_send(redis, command, on_called, &call)) {
        ev_invoke_pending(redis->loop);
        while (!call.done)
            ev_run(redis->loop, EVRUN_ONCE);
    }
    if (!call.reply)
        *fault = *connection_last_failure(redis->connection);
    return call.reply;
}
