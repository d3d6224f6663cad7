#include "ops/command/gateway/pool/links.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "ops/command/gateway/http/fiber.h"

enum {
    MOST_IDLE_LINKS = 64,
    SILENCE_MS = 10000,
    BLOCK_MS = 2000, /* after which a request that has heard nothing checks on the pool */
};

/* What a fiber awaits of its link. */
struct link_call {
    struct pool_streams *streams;
    struct fiber *fiber;
    struct arena *arena;
    struct value *reply;
    bool is_over;
    int failures;
};

struct redis_link {
    struct redis *redis;
    struct link_call *call; /* NULL while it is idle */
};

static struct {
    struct redis_url url;
    const char *prefix;
    struct redis_link *idle[MOST_IDLE_LINKS];
    size_t idle_count;
    bool is_down; /* as last logged */
} links;

static void on_up(void *context)
{
    const struct redis_link *link = context;
    if (link->call)
        fiber_wake(link->call->fiber);
}

static void on_failure(void *context, const char *reason, bool lasting)
{
    struct link_call *call = ((struct redis_link *)context)->call;
    if (!call)
        return;
    if (!links.is_down)
        LOG_WARNING("redis.down", "redis", links.url.shown, "reason", reason);
    links.is_down = true;
    streams_note_failure(call->streams, reason, lasting);
    call->failures++;
    fiber_wake(call->fiber);
}

static void on_reply(void *context, const struct value *reply)
{
    struct link_call *call = ((struct redis_link *)context)->call;
    if (!call)
        return;
    if (reply && links.is_down) {
        LOG_INFO("redis.up", "redis", links.url.shown);
        links.is_down = false;
    }
    call->reply = reply ? redis_copy_reply(call->arena, reply) : NULL;
    call->is_over = true;
    fiber_wake(call->fiber);
}

static void close_link(struct redis_link *link)
{
    link->call = NULL;
    redis_close(link->redis);
    free(link);
}

static struct redis_link *borrow(void)
{
    while (links.idle_count) {
        struct redis_link *link = links.idle[--links.idle_count];
        if (redis_is_up(link->redis))
            return link;
        close_link(link);
    }
    struct redis_link *link = must_alloc(sizeof *link);
    const struct redis_owner owner = {.on_up = on_up,
                                      .context = link,
                                      .silence_ms = SILENCE_MS,
                                      .quiet = true,
                                      .on_failure = on_failure};
    link->redis = redis_open(EV_DEFAULT, &links.url, &owner);
    return link;
}

static void give_back(struct redis_link *link, bool is_fit)
{
    link->call = NULL;
    if (is_fit && links.idle_count < MOST_IDLE_LINKS)
        links.idle[links.idle_count++] = link;
    else
        close_link(link);
}

static struct value *call_redis(struct pool_streams *streams, const struct command *command,
                                struct arena *arena, struct fault *fault)
{
    const struct http_request *request = streams->context;
    bool ends_on_hang_up = command->blocks_ms && !request->is_gone;
    struct link_call call = {streams, fiber_current(), arena};
    struct redis_link *link = borrow();
    link->call = &call;
    while (!redis_is_up(link->redis) && call.failures < max_of(1, links.url.host_count))
        fiber_wait();
    call.is_over = !redis_send(link->redis, command, on_reply, link);
    while (!call.is_over && !(ends_on_hang_up && request->is_gone))
        fiber_wait();
    give_back(link, call.reply);
    if (!call.is_over)
        return value_new(arena, VALUE_NIL);
    if (!call.reply)
        fault_format(fault, NULL, "the pool's queue cannot be reached");
    return call.reply;
}

static void pause_fiber(struct pool_streams *streams, int64_t ms)
{
    for (int64_t end_ms = monotonic_ms() + ms; ms > 0; ms = end_ms - monotonic_ms())
        fiber_wait_at_most(ms);
}

static const struct streams_carrier carrier = {call_redis, pause_fiber, links_stop, BLOCK_MS};

int links_start(const struct settings *settings, struct fault *fault)
{
    links.prefix = settings->prefix;
    return redis_url_from_settings(&links.url, settings, fault);
}

void links_stop(void)
{
    while (links.idle_count)
        close_link(links.idle[--links.idle_count]);
}

void links_lend(struct client *client, struct http_request *request)
{
    *client = (struct client){
        .streams = {.connection.prefix = links.prefix,
                    .expects_redis = true,
                    .carrier = &carrier,
                    .context = request},
        .tenant = request->tenant,
        .user = request->user,
        .patience_ms = (int64_t)CLIENT_PATIENCE_S * 1000,
        .is_hasty = true,
    };
}
