#include "scheduler/lease.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/protocol/wire.h"
#include "common/redis/diagnosis.h"
#include "common/redis/scripts.h"

enum {
    /* After Redis was away every lease has run out; living nodes need a moment to come back. */
    RECONNECT_GRACE_MS = 1000,
    QUEUE_PERCENT = 40,
    REPLY_PERCENT = 25,
    /* Bounds how long one script keeps Redis from others. */
    BATCH_JOBS = 64,
};

static int64_t budget(const struct lease *lease, int64_t megabytes, int percent)
{
    int64_t share = lease->maxmemory ? lease->maxmemory / 100 * percent : INT64_MAX;
    return min_of(megabytes * MB, share);
}

int64_t lease_queue_budget(const struct lease *lease)
{
    return budget(lease, lease->settings->limits.queued_mb, QUEUE_PERCENT);
}

static void step_down(struct lease *lease, const char *reason)
{
    if (lease->leading)
        LOG_INFO("scheduler.standing_by", "reason", reason);
    lease->leading = false;
    lease->owner.on_step_down(lease->owner.context);
}

void lease_command(const struct lease *lease, struct command *command, const char *script)
{
    scripts_command(command, script, lease->settings->prefix);
    command_add(command, lease->term);
}

static void on_fenced_reply(void *context, const struct value *reply)
{
    if (!reply || value_is(reply, VALUE_NIL))
        step_down(context, reply ? "the lease was lost" : "Redis was lost");
}

void lease_flush(struct lease *lease)
{
    static const char *const scripts[] = {[BATCH_ACCEPT] = "accept", [BATCH_ASSIGN] = "assign"};
    for (int kind = 0; kind < BATCH_KINDS; kind++) {
        struct script_batch *batch = &lease->batches[kind];
        if (!batch->items)
            continue;
        AUTO_BUFFER struct buffer packed = {0};
        struct command command = {0};
        wire_encode(&packed, batch->items);
        arena_free(&batch->arena);
        *batch = (struct script_batch){0};
        lease_command(lease, &command, scripts[kind]);
        command_add_bytes(&command, packed.data, packed.size);
        redis_send(lease->redis, &command, on_fenced_reply, lease);
    }
}

struct value *lease_gather(struct lease *lease, enum batch_kind kind)
{
    struct script_batch *batch = &lease->batches[kind];
    if (batch->jobs == BATCH_JOBS)
        lease_flush(lease);
    if (batch->jobs++ == 0)
        batch->items = value_new(&batch->arena, VALUE_LIST);
    return batch->items;
}

void lease_send(struct lease *lease, const struct command *command)
{
    lease_flush(lease);
    redis_send(lease->redis, command, on_fenced_reply, lease);
}

static void note_server(struct lease *lease, const struct server_state *server)
{
    lease->redis_clock_us = server->now_ms * 1000 - monotonic_us();
    lease->maxmemory = server->maxmemory;
    lease->explain_actions =
        server->has_explain_actions ? server->explain_actions : lease->settings->explain_actions;
}

static void tick(struct lease *lease);

static void on_renewed(void *context, const struct value *reply)
{
    struct lease *lease = context;
    lease->ticking = false;
    on_fenced_reply(lease, reply);
    if (!lease->leading)
        return;
    AUTO_ARENA struct arena arena = {0};
    struct tick_answer answer = messages_decode_tick(&arena, reply);
    note_server(lease, &answer.server);
    if (answer.more)
        tick(lease);
}

static void renew(struct lease *lease)
{
    const struct settings *settings = lease->settings;
    int64_t grace_ms = min_of(RECONNECT_GRACE_MS, settings->lease_ms / 2);
    struct lease_report report = {0};
    lease->owner.on_renew(lease->owner.context, &report);
    struct command command = {0};
    lease_command(lease, &command, "tick");
    command_add_int(&command, settings->lease_ms);
    command_add_int(&command, monotonic_ms() - lease->led_since_ms >= grace_ms);
    command_add(&command, report.signals_read);
    command_add_int(&command, settings->reply_ttl_s * 1000);
    command_add_int(&command, budget(lease, settings->limits.replies_mb, REPLY_PERCENT));
    command_add_int(&command, settings->limits.dead_letters);
    command_add_bytes(&command, report.queue_stats.data, report.queue_stats.size);
    lease->ticking = redis_send(lease->redis, &command, on_renewed, lease);
    buffer_free(&report.queue_stats);
}

static void take_over(struct lease *lease, const struct lead_answer *answer)
{
    LOG_INFO("scheduler.leading", "scheduler", lease->id);
    lease->leading = true;
    lease->led_since_ms = monotonic_ms();
    note_server(lease, &answer->server);
    lease->owner.on_lead(lease->owner.context, answer);
    renew(lease);
}

static void refuse_server(struct lease *lease, const char *policy)
{
    LOG_ERROR("scheduler.unsafe_redis", "maxmemory_policy", policy, "message",
              "Redis could evict waiting jobs; set maxmemory-policy to noeviction");
    if (!lease->announced) {
        lease->exit_code = EXIT_FAILURE;
        ev_break(lease->loop, EVBREAK_ALL);
    }
}

static void on_bid(void *context, const struct value *reply)
{
    struct lease *lease = context;
    lease->ticking = false;
    if (!reply || lease->stopping)
        return;
    AUTO_ARENA struct arena arena = {0};
    struct lead_answer answer = messages_decode_lead(&arena, reply);
    if (!same(answer.eviction_policy, "noeviction")) {
        refuse_server(lease, answer.eviction_policy);
    } else if (!lease->announced) {
        lease->announced = true;
        puts("ready");
        fflush(stdout);
    }
    if (answer.leads)
        take_over(lease, &answer);
}

static void bid(void *context, const struct value *memory)
{
    struct lease *lease = context;
    lease->ticking = false;
    if (!memory || lease->stopping)
        return;
    if (!lease->announced)
        scripts_warn_of_unknown_policy(memory);
    char fresh[TOKEN_SIZE];
    digest_token(fresh);
    snprintf(lease->term, sizeof lease->term, "%s:%s", lease->id, fresh);
    struct command command = {0};
    scripts_command(&command, "lead", lease->settings->prefix);
    COMMAND_ADD(&command, lease->id, lease->term);
    command_add_int(&command, lease->settings->lease_ms);
    COMMAND_ADD(&command, value_str(memory), lease->settings->isolation);
    lease->ticking = redis_send(lease->redis, &command, on_bid, lease);
}

static void tick(struct lease *lease)
{
    if (lease->ticking || lease->stopping)
        return;
    if (lease->leading)
        renew(lease);
    else
        lease->ticking = scripts_ask_memory(lease->redis, bid, lease);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    tick(timer->data);
}

static void on_rights(void *context, const struct value *reply)
{
    struct lease *lease = context;
    lease->ticking = false;
    tick(lease);
}

static void on_up(void *context)
{
    struct lease *lease = context;
    scripts_load(lease->redis);
    if (!lease->announced)
        lease->ticking = scripts_require_rights(lease->redis, lease->settings->prefix, "scheduler",
                                                on_rights, lease);
    tick(lease);
}

static void on_down(void *context)
{
    step_down(context, "Redis was lost");
}

/* At the start a refusal is a mistake in the settings. Later it may be a change of passwords. */
static void on_failure(void *context, const char *reason, bool lasting)
{
    struct lease *lease = context;
    if (!lasting || lease->announced)
        return;
    AUTO_FREE char *message = diagnosis_advise(reason);
    LOG_ERROR("scheduler.failed", "message", message, "reason", reason);
    lease->exit_code = EXIT_FAILURE;
    ev_break(lease->loop, EVBREAK_ALL);
}

void lease_init(struct lease *lease, struct ev_loop *loop, const struct settings *settings,
                const struct lease_owner *owner)
{
    *lease = (struct lease){.loop = loop, .settings = settings, .owner = *owner};
}

void lease_open(struct lease *lease, const struct redis_url *url)
{
    int64_t lease_ms = lease->settings->lease_ms;
    struct redis_owner owner = {on_up, on_down, lease, redis_silence_ms(lease_ms)};
    owner.on_failure = on_failure;
    digest_token(lease->id);
    lease->redis = redis_open(lease->loop, url, &owner);
    double period = (double)min_of(lease_ms / 5, 1000) / 1000;
    ev_timer_init(&lease->tick, on_tick, period, period);
    lease->tick.data = lease;
    ev_timer_start(lease->loop, &lease->tick);
}

void lease_reset(struct lease *lease, const char *reason)
{
    redis_reset(lease->redis, reason);
}

static void on_resigned(void *context, const struct value *reply)
{
    ev_break(((struct lease *)context)->loop, EVBREAK_ALL);
}

void lease_resign(struct lease *lease)
{
    if (lease->stopping)
        return;
    struct command command = {0};
    lease->stopping = true;
    step_down(lease, "it was told to stop");
    lease_command(lease, &command, "resign");
    if (!redis_send(lease->redis, &command, on_resigned, lease))
        on_resigned(lease, NULL);
}

void lease_close(struct lease *lease)
{
    lease->stopping = true;
    step_down(lease, "it was told to stop");
    redis_close(lease->redis);
}
