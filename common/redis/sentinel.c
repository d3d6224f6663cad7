#include "common/redis/sentinel.h"

#include <bsd/string.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/redis/redis.h"

enum { ASK_EVERY_MS = 250 };

struct sentinel {
    struct ev_loop *loop;
    struct sentinel_owner owner;
    struct redis_url address;
    const char *master_name;
    struct redis *redis;
    ev_timer next_question;
    int64_t failures, refusals; /* since the last answer */
};

static void on_answer(void *context, const struct value *reply)
{
    struct sentinel *sentinel = context;
    if (!reply)
        return;
    const char *host = value_str(value_at(reply, 0));
    if (!host) {
        redis_reset(sentinel->redis, "it does not know that master");
        return;
    }
    struct endpoint master = {.port = (int)value_int(value_at(reply, 1), 0)};
    strlcpy(master.host, host, sizeof master.host);
    sentinel->failures = sentinel->refusals = 0;
    ev_timer_again(sentinel->loop, &sentinel->next_question);
    sentinel->owner.on_master(sentinel->owner.context, &master);
}

static void ask(void *context)
{
    struct sentinel *sentinel = context;
    struct command command = {0};
    ev_timer_stop(sentinel->loop, &sentinel->next_question);
    COMMAND_ADD(&command, "SENTINEL", "get-master-addr-by-name", sentinel->master_name);
    redis_send(sentinel->redis, &command, on_answer, sentinel);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    ask(timer->data);
}

static void on_failure(void *context, const char *reason, bool lasting)
{
    struct sentinel *sentinel = context;
    int count = sentinel->address.host_count;
    if (sentinel->failures++ < count && !sentinel->owner.quiet)
        LOG_WARNING("sentinel.down", "redis", sentinel->address.shown, "reason", reason);
    sentinel->refusals += lasting;
    AUTO_FREE char *told = must_format("a sentinel failed: %s", reason);
    sentinel->owner.on_failure(sentinel->owner.context, told,
                               lasting && sentinel->refusals >= count);
}

static void address_sentinels(struct redis_url *address)
{
    address->is_sentinel = true;
    address->master[0] = '\0';
    address->database = 0;
    if (*address->sentinel_password) {
        address->user[0] = '\0';
        strlcpy(address->password, address->sentinel_password, sizeof address->password);
    }
}

struct sentinel *sentinel_open(struct ev_loop *loop, const struct redis_url *address,
                               const struct sentinel_owner *owner)
{
    struct sentinel *sentinel = must_alloc(sizeof *sentinel);
    *sentinel = (struct sentinel){
        .loop = loop, .owner = *owner, .address = *address, .master_name = address->master};
    address_sentinels(&sentinel->address);
    ev_timer_init(&sentinel->next_question, on_timer, 0, ASK_EVERY_MS / 1000.0);
    sentinel->next_question.data = sentinel;
    struct redis_owner asker = {.on_up = ask,
                                .on_failure = on_failure,
                                .context = sentinel,
                                .silence_ms = owner->silence_ms,
                                .quiet = true};
    sentinel->redis = redis_open(loop, &sentinel->address, &asker);
    return sentinel;
}

void sentinel_close(struct sentinel *sentinel)
{
    if (!sentinel)
        return;
    ev_timer_stop(sentinel->loop, &sentinel->next_question);
    redis_close(sentinel->redis);
    free(sentinel);
}
