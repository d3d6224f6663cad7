#include "common/redis/redis.h"

#include <bsd/stdlib.h>
#include <bsd/string.h>
#include <fcntl.h>
#include <hiredis/async.h>
#include <hiredis/hiredis.h>
#include <stdio.h>
#include <sys/socket.h>

#include "common/base/log.h"
#include "common/redis/diagnosis.h"
#include "common/redis/route.h"
#include "common/redis/sentinel.h"

enum { FIRST_RETRY_MS = 20, LAST_RETRY_MS = 500, SEND_BUFFER = 8 << 20 };

enum stage { DOWN, GREETING, UP };

struct redis {
    struct ev_loop *loop;
    const struct redis_url *address;
    struct redis_owner owner;
    redisAsyncContext *link;
    enum stage stage;
    enum probe probe; /* the best that this server has not refused */
    bool connected, answered;
    bool failed;    /* so the next dial waits */
    bool owes_down; /* on_down is yet to be called */
    int64_t up_since_ms;
    ev_io reader, writer;
    ev_timer retry, silence;
    int64_t retry_ms, blocks_ms;
    size_t awaited;
    struct sentinel *sentinel; /* NULL unless the URL names sentinels */
    struct endpoint master;    /* the last that they named; no host before the first */
    struct route *route;
    int port;
    char *round_failure; /* the most telling among the addresses that were tried so far */
    unsigned failures;
    struct fault failure;
};

struct request {
    struct redis *redis;
    redis_callback *callback;
    void *context;
    bool optional;
    char name[16]; /* of the command */
};

/* Strings are borrowed from the reply. */
static struct value *convert(struct arena *arena, const redisReply *reply)
{
    struct value *value;
    switch (reply->type) {
    case REDIS_REPLY_INTEGER:
        return value_new_int(arena, reply->integer);
    case REDIS_REPLY_ARRAY:
        value = value_new(arena, VALUE_LIST);
        for (size_t i = 0; i < reply->elements; i++)
            value_push(value, convert(arena, reply->element[i]));
        return value;
    case REDIS_REPLY_NIL:
        return value_new(arena, VALUE_NIL);
    default:
        value = value_new_bin(arena, reply->str, reply->len);
        value->type = VALUE_STR;
        return value;
    }
}

/* The timer ends a wait for a reply, or an idle spell. */
static void watch_silence(struct redis *redis)
{
    ev_now_update(redis->loop);
    redis->silence.repeat = (double)(redis->owner.silence_ms + redis->blocks_ms) / 1000;
    ev_timer_again(redis->loop, &redis->silence);
}

/* Gives up the link now; the retry timer disposes of it, outside hiredis's callbacks. */
static void abandon_link(struct redis *redis)
{
    ev_io_stop(redis->loop, &redis->reader);
    ev_io_stop(redis->loop, &redis->writer);
    ev_timer_stop(redis->loop, &redis->silence);
    ev_timer_stop(redis->loop, &redis->retry);
    ev_timer_set(&redis->retry, 0, 0);
    ev_timer_start(redis->loop, &redis->retry);
}

static void report(struct redis *redis, const char *reason, bool lasting)
{
    fault_format(&redis->failure, NULL, "Redis at %s: %s", redis->address->shown, reason);
    redis->failures++;
    if (redis->owner.on_failure)
        redis->owner.on_failure(redis->owner.context, reason, lasting);
}

static void end_round(struct redis *redis)
{
    route_end(redis->route);
    free(redis->round_failure);
    redis->round_failure = NULL;
}

void redis_reset(struct redis *redis, const char *reason)
{
    if (redis->stage == DOWN)
        return;
    AUTO_FREE char *told = diagnosis_explain(reason);
    bool repeated = redis->stage != UP && strstr(redis->failure.message, told);
    if (!repeated && !redis->owner.quiet)
        LOG_WARNING("redis.down", "redis", redis->address->shown, "reason", told);
    report(redis, told, diagnosis_of(told)->lasting);
    redis->owes_down |= redis->stage == UP;
    redis->stage = DOWN;
    redis->failed = true;
    end_round(redis);
    abandon_link(redis);
}

/* While greeting, that is a failure only once every address of the host has been tried. */
static void lose_link(struct redis *redis, const char *reason)
{
    if (redis->stage != GREETING) {
        redis_reset(redis, reason);
        return;
    }
    if (!redis->round_failure || redis->answered) {
        bool is_mute = redis->connected && !redis->answered && !diagnosis_of(reason)->lasting;
        free(redis->round_failure);
        redis->round_failure = must_format(
            "%s%s", is_mute ? "it took the connection but never answered: " : "", reason);
    }
    if (route_has_next(redis->route)) {
        redis->stage = DOWN;
        abandon_link(redis);
    } else {
        redis_reset(redis, redis->round_failure);
    }
}

static void take_error(const struct request *request, const char *error)
{
    /* Other errors are about the server's state, and any command would have met them. */
    bool is_declined = diagnosis_of(error)->lasting && !starts_with(error, "DENIED");
    if (is_declined && request->optional)
        return;
    AUTO_FREE char *reason = must_format("%s (in reply to %s)", error, request->name);
    lose_link(request->redis, is_declined ? reason : error);
}

static void on_reply(redisAsyncContext *link, void *raw, void *data)
{
    AUTO_FREE struct request *request = data;
    struct redis *redis = request->redis;
    const redisReply *reply = raw;
    bool is_error = reply && reply->type == REDIS_REPLY_ERROR;
    redis->answered |= reply != NULL;
    if (!reply)
        lose_link(redis, link->c.errstr);
    else if (is_error)
        take_error(request, reply->str);
    if (--redis->awaited == 0)
        redis->blocks_ms = 0;
    AUTO_ARENA struct arena arena = {0};
    if (!request->callback)
        return;
    if (!reply || redis->stage == DOWN)
        request->callback(request->context, NULL);
    else
        request->callback(request->context,
                          is_error ? value_new(&arena, VALUE_NIL) : convert(&arena, reply));
}

static bool enqueue(struct redis *redis, const struct command *command, redis_callback *callback,
                    void *context)
{
    struct request *request = must_alloc(sizeof *request);
    *request = (struct request){redis, callback, context, command->optional};
    snprintf(request->name, sizeof request->name, "%.*s", (int)command->sizes[0],
             command->words[0]);
    if (!redis->link ||
        redisAsyncCommandArgv(redis->link, on_reply, request, command->count,
                              (const char **)command->words, command->sizes) != REDIS_OK) {
        free(request);
        return false;
    }
    redis->blocks_ms = max_of(redis->blocks_ms, command->blocks_ms);
    if (redis->awaited++ == 0 || command->blocks_ms)
        watch_silence(redis);
    return true;
}

bool redis_send(struct redis *redis, const struct command *command, redis_callback *callback,
                void *context)
{
    return redis->stage == UP && enqueue(redis, command, callback, context);
}

static void on_io(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct redis *redis = watcher->data;
    if (events & EV_READ)
        redisAsyncHandleRead(redis->link);
    else
        redisAsyncHandleWrite(redis->link);
    /* A small write proves nothing, as the kernel takes it even when the peer is gone. */
    bool progress = events & EV_READ || ev_is_active(&redis->writer);
    if (redis->stage != DOWN && progress)
        watch_silence(redis);
}

/* hiredis's hooks into the event loop. Its stock adapter cannot tell us of progress. */
static void want_read(void *data)
{
    struct redis *redis = data;
    if (redis->stage != DOWN)
        ev_io_start(redis->loop, &redis->reader);
}

static void want_write(void *data)
{
    struct redis *redis = data;
    if (redis->stage == DOWN || ev_is_active(&redis->writer))
        return;
    ev_io_start(redis->loop, &redis->writer);
    if (redis->connected)
        ev_feed_event(redis->loop, &redis->writer, EV_WRITE);
}

static void stop_read(void *data)
{
    struct redis *redis = data;
    ev_io_stop(redis->loop, &redis->reader);
}

static void stop_write(void *data)
{
    struct redis *redis = data;
    ev_io_stop(redis->loop, &redis->writer);
}

static void link_freed(void *data)
{
    struct redis *redis = data;
    const char *reason = redis->link->c.errstr;
    lose_link(redis, *reason ? reason : "the connection was closed");
    redis->link = NULL;
}

static void on_connect(const redisAsyncContext *link, int status)
{
    struct redis *redis = link->data;
    redis->connected = status == REDIS_OK;
}

static void probe(struct redis *redis);

static void on_probed(void *context, const struct value *reply)
{
    struct redis *redis = context;
    if (!reply)
        return;
    if (value_is(reply, VALUE_NIL) && redis->probe != PROBE_PING) {
        redis->probe++;
        probe(redis);
        return;
    }
    AUTO_ARENA struct arena arena = {0};
    const char *flaw = diagnosis_of_probe(&arena, redis->probe, reply);
    if (flaw)
        lose_link(redis, flaw);
    if (redis->stage != GREETING)
        return;
    if (redis->failures && !redis->owner.quiet)
        LOG_INFO("redis.up", "redis", redis->address->shown);
    redis->stage = UP;
    redis->up_since_ms = monotonic_ms();
    if (redis->owner.on_up)
        redis->owner.on_up(redis->owner.context);
}

static void probe(struct redis *redis)
{
    static const char *const names[] = {
        [PROBE_HELLO] = "HELLO", [PROBE_ROLE] = "ROLE", [PROBE_PING] = "PING"};
    struct command command = {.optional = redis->probe != PROBE_PING};
    command_add(&command, names[redis->probe]);
    if (redis->probe == PROBE_HELLO)
        command_add(&command, "2");
    enqueue(redis, &command, on_probed, redis);
}

static void greet(struct redis *redis)
{
    const struct redis_url *address = redis->address;
    /* A sentinel that needs no login rejects one. If it did need it, the probe fails. */
    struct command auth = {.optional = address->is_sentinel}, select = {0};
    if (*address->password || *address->user) {
        command_add(&auth, "AUTH");
        if (*address->user)
            command_add(&auth, address->user);
        command_add(&auth, address->password);
        enqueue(redis, &auth, NULL, NULL);
    }
    if (address->database) {
        COMMAND_ADD(&select, "SELECT", DECIMAL(address->database));
        enqueue(redis, &select, NULL, NULL);
    }
    redis->probe = address->is_sentinel ? PROBE_PING : PROBE_HELLO;
    probe(redis);
}

static void attach(struct redis *redis)
{
    redisAsyncContext *link = redis->link;
    int fd = link->c.fd, size = SEND_BUFFER;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    /* hiredis moves the whole unsent rest after every partial write; keep those few. */
    if (*redis->address->socket_path &&
        setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof size) < 0)
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    ev_io_set(&redis->reader, fd, EV_READ);
    ev_io_set(&redis->writer, fd, EV_WRITE);
    link->data = link->ev.data = redis;
    link->ev.addRead = want_read;
    link->ev.delRead = stop_read;
    link->ev.addWrite = want_write;
    link->ev.delWrite = stop_write;
    link->ev.cleanup = link_freed;
    redisAsyncSetConnectCallback(link, on_connect);
}

static void dial(struct redis *redis)
{
    const char *path = redis->address->socket_path;
    redisAsyncContext *link = *path ? redisAsyncConnectUnix(path)
                                    : redisAsyncConnect(route_next(redis->route), redis->port);
    redis->stage = GREETING;
    redis->connected = redis->answered = false;
    if (!link || link->err) {
        lose_link(redis, link ? link->errstr : "out of memory");
        if (link)
            redisAsyncFree(link);
        return;
    }
    redis->link = link;
    attach(redis);
    greet(redis);
}

static void on_route_ready(void *context, const char *failure)
{
    struct redis *redis = context;
    redis->stage = GREETING;
    if (failure)
        redis_reset(redis, failure);
    else
        dial(redis);
}

static void on_route_moved(void *context)
{
    redis_reset(context, "its name has moved to another address");
}

static void reach(struct redis *redis)
{
    const struct redis_url *address = redis->address;
    if (*address->socket_path || route_has_next(redis->route)) {
        dial(redis);
        return;
    }
    unsigned turn = redis->sentinel ? 0 : redis->failures % (unsigned)address->host_count;
    const struct endpoint *to = redis->sentinel ? &redis->master : &address->hosts[turn];
    redis->port = to->port;
    if (*to->host)
        route_begin(redis->route, turn, to->host);
}

/* Backs off while connections fail or do not last, with jitter so that a fleet spreads out. */
static double next_pause(struct redis *redis)
{
    if (redis->up_since_ms && monotonic_ms() - redis->up_since_ms > LAST_RETRY_MS)
        redis->retry_ms = 0;
    redis->up_since_ms = 0;
    redis->retry_ms = min_of(max_of(redis->retry_ms * 2, FIRST_RETRY_MS), LAST_RETRY_MS);
    uint32_t half = (uint32_t)redis->retry_ms / 2;
    return (half + arc4random_uniform(half)) / 1000.0;
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct redis *redis = timer->data;
    if (redis->link)
        redisAsyncFree(redis->link);
    if (redis->owes_down && redis->owner.on_down)
        redis->owner.on_down(redis->owner.context);
    redis->owes_down = false;
    if (redis->failed) {
        redis->failed = false;
        ev_timer_set(timer, next_pause(redis), 0);
        ev_timer_start(loop, timer);
    } else {
        reach(redis);
    }
}

static void on_silence(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct redis *redis = timer->data;
    if (redis->awaited)
        lose_link(redis, redis->answered ? "it stopped answering" : "the wait timed out");
    else
        probe(redis);
}

static void on_master(void *context, const struct endpoint *master)
{
    struct redis *redis = context;
    if (same(master->host, redis->master.host) && master->port == redis->master.port)
        return;
    redis->master = *master;
    redis_reset(redis, "the sentinels name another master");
    end_round(redis);
    abandon_link(redis);
}

/* A known master stays in use while no sentinel answers. */
static void on_no_master(void *context, const char *reason, bool lasting)
{
    struct redis *redis = context;
    if (!*redis->master.host)
        report(redis, reason, lasting);
}

struct redis *redis_open(struct ev_loop *loop, const struct redis_url *address,
                         const struct redis_owner *owner)
{
    struct redis *redis = must_alloc(sizeof *redis);
    *redis = (struct redis){.loop = loop, .address = address, .owner = *owner};
    ev_init(&redis->reader, on_io);
    ev_init(&redis->writer, on_io);
    ev_init(&redis->silence, on_silence);
    /* After a pause of this process, bytes that are already here count before the time-out. */
    ev_set_priority(&redis->silence, EV_MINPRI);
    ev_timer_init(&redis->retry, on_retry, 0, 0);
    redis->reader.data = redis->writer.data = redis->silence.data = redis->retry.data = redis;
    ev_timer_start(loop, &redis->retry);
    struct route_owner router = {on_route_ready, on_route_moved, redis, owner->silence_ms};
    redis->route = route_open(loop, &router);
    struct sentinel_owner follower = {on_master, on_no_master, redis, owner->silence_ms,
                                      owner->quiet};
    if (*address->master)
        redis->sentinel = sentinel_open(loop, address, &follower);
    return redis;
}

void redis_close(struct redis *redis)
{
    if (!redis)
        return;
    sentinel_close(redis->sentinel);
    redis->stage = DOWN;
    abandon_link(redis);
    ev_timer_stop(redis->loop, &redis->retry);
    if (redis->link)
        redisAsyncFree(redis->link);
    end_round(redis);
    route_close(redis->route);
    free(redis);
}

bool redis_is_up(const struct redis *redis)
{
    return redis->stage == UP;
}

struct call {
    struct arena *arena;
    struct value *reply;
    bool done;
};

static struct value *copy(struct arena *arena, const struct value *value)
{
    if (value->type == VALUE_STR)
        return value_new_strn(arena, value->bytes, value->size);
    if (value->type == VALUE_INT)
        return value_new_int(arena, value->number);
    struct value *twin = value_new(arena, value->type);
    for (size_t i = 0; i < value_count(value); i++)
        value_push(twin, copy(arena, value_at(value, i)));
    return twin;
}

static void on_called(void *context, const struct value *reply)
{
    struct call *call = context;
    call->reply = reply ? copy(call->arena, reply) : NULL;
    call->done = true;
}

struct value *redis_call(struct redis *redis, const struct command *command, struct arena *arena,
                         struct fault *fault)
{
    ev_now_update(redis->loop);
    unsigned patience = (unsigned)max_of(redis->address->host_count, 1);
    for (unsigned before = redis->failures;
         redis->stage != UP && redis->failures - before < patience;)
        ev_run(redis->loop, EVRUN_ONCE);
    struct call call = {.arena = arena};
    if (redis_send(redis, command, on_called, &call)) {
        ev_invoke_pending(redis->loop);
        while (!call.done)
            ev_run(redis->loop, EVRUN_ONCE);
    }
    if (!call.reply)
        *fault = redis->failure;
    return call.reply;
}
