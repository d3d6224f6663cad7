#include "ops/command/gateway/pool/links.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "common/base/log.h"
#include "ops/command/gateway/http/fiber.h"

enum { SILENCE_MS = 10000, IDLE_S = 10, KEPT_LINKS = 8 };

struct redis_link {
    struct redis *redis;
    struct fiber *connector;  /* that waits for it to be up */
    redis_callback *on_reply; /* NULL unless a reply is awaited */
    links_failure *on_failure;
    void *context;
    int failures;
    LIST_ENTRY(redis_link) idle;
    ev_timer expiry;
};

static struct {
    struct redis_url url;
    LIST_HEAD(, redis_link) idle; /* the last to be used is first */
    size_t idle_count;
    bool is_down; /* as last logged */
} links;

int links_start(const struct settings *settings, struct fault *fault)
{
    return redis_url_from_settings(&links.url, settings, fault);
}

static void note_up(void *context)
{
    const struct redis_link *link = context;
    fiber_wake(link->connector);
}

static void note_failure(void *context, const char *reason, bool lasting)
{
    struct redis_link *link = context;
    if (!link->on_failure)
        return;
    if (!links.is_down)
        LOG_WARNING("redis.down", "redis", links.url.shown, "reason", reason);
    links.is_down = true;
    link->failures++;
    link->on_failure(link->context, reason, lasting);
    fiber_wake(link->connector);
}

static void note_reply(void *context, const struct value *reply)
{
    struct redis_link *link = context;
    if (reply && links.is_down) {
        LOG_INFO("redis.up", "redis", links.url.shown);
        links.is_down = false;
    }
    redis_callback *on_reply = link->on_reply;
    link->on_reply = NULL;
    if (on_reply)
        on_reply(link->context, reply);
}

static void close_link(struct redis_link *link)
{
    link->on_reply = NULL;
    link->on_failure = NULL;
    redis_close(link->redis);
    free(link);
}

static struct redis_link *take_idle(struct redis_link *link)
{
    LIST_REMOVE(link, idle);
    links.idle_count--;
    ev_timer_stop(EV_DEFAULT, &link->expiry);
    return link;
}

static void on_expiry(struct ev_loop *loop, ev_timer *expiry, int events)
{
    struct redis_link *link = expiry->data;
    if (links.idle_count > KEPT_LINKS || !redis_is_up(link->redis))
        close_link(take_idle(link));
}

void links_close_idle(void)
{
    while (links.idle_count)
        close_link(take_idle(LIST_FIRST(&links.idle)));
}

static struct redis_link *connect_link(links_failure *on_failure, void *context)
{
    struct redis_link *link = must_alloc(sizeof *link);
    *link = (struct redis_link){
        .connector = fiber_current(), .on_failure = on_failure, .context = context};
    ev_timer_init(&link->expiry, on_expiry, 0, IDLE_S);
    link->expiry.data = link;
    const struct redis_owner owner = {.on_up = note_up,
                                      .context = link,
                                      .silence_ms = SILENCE_MS,
                                      .quiet = true,
                                      .on_failure = note_failure};
    link->redis = redis_open(EV_DEFAULT, &links.url, &owner);
    while (!redis_is_up(link->redis) && link->failures < max_of(1, links.url.host_count))
        fiber_wait();
    link->connector = NULL;
    if (redis_is_up(link->redis))
        return link;
    close_link(link);
    return NULL;
}

struct redis_link *links_borrow(links_failure *on_failure, void *context)
{
    while (links.idle_count) {
        struct redis_link *link = take_idle(LIST_FIRST(&links.idle));
        if (redis_is_up(link->redis))
            return link;
        close_link(link);
    }
    return connect_link(on_failure, context);
}

bool links_send(struct redis_link *link, const struct command *command, redis_callback *on_reply,
                links_failure *on_failure, void *context)
{
    link->on_reply = on_reply;
    link->on_failure = on_failure;
    link->context = context;
    return redis_send(link->redis, command, note_reply, link);
}

void links_give_back(struct redis_link *link)
{
    if (link->on_reply || !redis_is_up(link->redis)) {
        close_link(link);
        return;
    }
    link->on_failure = NULL;
    LIST_INSERT_HEAD(&links.idle, link, idle);
    links.idle_count++;
    ev_timer_again(EV_DEFAULT, &link->expiry);
}
