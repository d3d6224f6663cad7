#include "common/redis/sentinel.h"

#include <bsd/string.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/redis/connection.h"

enum { ASK_EVERY_MS = 250 };

struct sentinel {
    struct ev_loop *loop;
    struct sentinel_owner owner;
    struct redis_url url;
    const char *master_name;
    struct redis_connection *connection;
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
        connection_reset(sentinel->connection, "it does not know that master");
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
    connection_send(sentinel->connection, &command, on_answer, sentinel);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    ask(timer->data);
}

static void on_failure(void *context, const char *reason, bool lasting)
{
    struct sentinel *sentinel = context;
    int count = sentinel->url.host_count;
    if (sentinel->failures++ < count && !sentinel->owner.quiet)
        LOG_WARNING("sentinel.down", "redis", sentinel->url.shown, "reason", reason);
    sentinel->refusals += lasting;
    AUTO_FREE char *told = must_format("a sentinel failed: %s", reason);
    sentinel->owner.on_failure(sentinel->owner.context, told,
                               lasting && sentinel->refusals >= count);
}

static void aim_at_sentinels(struct redis_url *url)
{
    url->is_sentinel = true;
    url->master[0] = '\0';
    url->database = 0;
    if (*url->sentinel_password) {
        url->user[0] = '\0';
        strlcpy(url->password, url->sentinel_password, sizeof url->password);
    }
}

struct sentinel *sentinel_open(struct ev_loop *loop, const struct redis_url *url,
                               const struct sentinel_owner *owner)
{
    struct sentinel *sentinel = must_alloc(sizeof *sentinel);
    *sentinel =
        (struct sentinel){.loop = loop, .owner = *owner, .url = *url, .master_name = url->master};
    aim_at_sentinels(&sentinel->url);
    ev_timer_init(&sentinel->next_question, on_timer, 0, ASK_EVERY_MS / 1000.0);
    sentinel->next_question.data = sentinel;
    struct redis_owner asker = {.on_up = ask,
                                .on_failure = on_failure,
                                .context = sentinel,
                                .silence_ms = owner->silence_ms,
                                .quiet = true};
    sentinel->connection = connection_open(loop, &sentinel->url, &asker);
    return sentinel;
}

void sentinel_close(struct sentinel *sentinel)
{
    if (!sentinel)
        return;
    ev_timer_stop(sentinel->loop, &sentinel->next_question);
    connection_close(sentinel->connection);
    free(sentinel);
}
