#include "scheduler/lease.h"

#include <bsd/string.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/protocol/wire.h"
#include "common/redis/diagnosis.h"
#include "common/redis/scripts.h"
#include "scheduler/dispatch.h"
#include "scheduler/feed.h"
#include "scheduler/queue_stats.h"

enum {
    /* After Redis was away every lease has run out; living nodes need a moment to come back. */
    RECONNECT_GRACE_MS = 1000,
    QUEUE_PERCENT = 40,
    REPLY_PERCENT = 25,
    /* Bounds how long one script keeps Redis from others. */
    BATCH_JOBS = 64,
};

static int64_t budget(const struct scheduler *scheduler, int64_t megabytes, int percent)
{
    int64_t share = scheduler->maxmemory ? scheduler->maxmemory / 100 * percent : INT64_MAX;
    return min_of(megabytes * MB, share);
}

int64_t lease_queue_budget(const struct scheduler *scheduler)
{
    return budget(scheduler, scheduler->settings->limits.queued_mb, QUEUE_PERCENT);
}

static void step_down(struct scheduler *scheduler, const char *reason)
{
    if (scheduler->leading)
        LOG_INFO("scheduler.standing_by", "reason", reason);
    scheduler->leading = scheduler->caught_up = false;
    ev_timer_stop(scheduler->loop, &scheduler->expiry);
    policy_destroy(&scheduler->policy);
    fleet_destroy(&scheduler->fleet);
    table_clear(&scheduler->queued, free);
    table_free(&scheduler->sendings);
    feed_forget_snapshot(scheduler);
}

void lease_command(const struct scheduler *scheduler, struct command *command, const char *script)
{
    scripts_command(command, script, scheduler->settings->prefix);
    command_add(command, scheduler->term);
}

static void on_fenced_reply(void *context, const struct value *reply)
{
    if (!reply || value_is(reply, VALUE_NIL))
        step_down(context, reply ? "the lease was lost" : "Redis was lost");
}

void lease_flush(struct scheduler *scheduler)
{
    static const char *const scripts[] = {[BATCH_ACCEPT] = "accept", [BATCH_ASSIGN] = "assign"};
    for (int kind = 0; kind < BATCH_KINDS; kind++) {
        struct batch *batch = &scheduler->batches[kind];
        if (!batch->items)
            continue;
        AUTO_BUFFER struct buffer packed = {0};
        struct command command = {0};
        wire_encode(&packed, batch->items);
        arena_free(&batch->arena);
        *batch = (struct batch){0};
        lease_command(scheduler, &command, scripts[kind]);
        command_add_bytes(&command, packed.data, packed.size);
        redis_send(scheduler->commands, &command, on_fenced_reply, scheduler);
    }
}

struct value *lease_gather(struct scheduler *scheduler, enum batch_kind kind)
{
    struct batch *batch = &scheduler->batches[kind];
    if (batch->jobs == BATCH_JOBS)
        lease_flush(scheduler);
    if (batch->jobs++ == 0)
        batch->items = value_new(&batch->arena, VALUE_LIST);
    return batch->items;
}

void lease_send(struct scheduler *scheduler, const struct command *command)
{
    lease_flush(scheduler);
    redis_send(scheduler->commands, command, on_fenced_reply, scheduler);
}

static void note_server(struct scheduler *scheduler, const struct value *state)
{
    scheduler->redis_clock_us = value_get_int(state, "now", 0) * 1000 - monotonic_us();
    scheduler->maxmemory = value_get_int(state, "maxmemory", 0);
    scheduler->explain_actions =
        value_get_int(state, "explain_actions", scheduler->settings->explain_actions);
}

static void tick(struct scheduler *scheduler);

static void on_renewed(void *context, const struct value *reply)
{
    struct scheduler *scheduler = context;
    scheduler->ticking = false;
    on_fenced_reply(scheduler, reply);
    if (!scheduler->leading)
        return;
    AUTO_ARENA struct arena arena = {0};
    const struct value *state = wire_decode_own(&arena, reply->bytes, reply->size);
    note_server(scheduler, state);
    if (value_get_bool(state, "more", false))
        tick(scheduler);
}

static void renew(struct scheduler *scheduler)
{
    const struct settings *settings = scheduler->settings;
    int64_t grace_ms = min_of(RECONNECT_GRACE_MS, settings->lease_ms / 2);
    struct command command = {0};
    lease_command(scheduler, &command, "tick");
    command_add_int(&command, settings->lease_ms);
    command_add_int(&command, monotonic_ms() - scheduler->led_since_ms >= grace_ms);
    command_add(&command, scheduler->signals_read);
    command_add_int(&command, settings->reply_ttl_s * 1000);
    command_add_int(&command, budget(scheduler, settings->limits.replies_mb, REPLY_PERCENT));
    command_add_int(&command, settings->limits.dead_letters);
    AUTO_BUFFER struct buffer census = {0};
    queue_stats_take(scheduler, &census);
    command_add_bytes(&command, buffer_text(&census), census.size);
    scheduler->ticking = redis_send(scheduler->commands, &command, on_renewed, scheduler);
}

static void take_over(struct scheduler *scheduler, const struct value *snapshot)
{
    LOG_INFO("scheduler.leading", "scheduler", scheduler->id);
    scheduler->leading = true;
    scheduler->led_since_ms = monotonic_ms();
    note_server(scheduler, snapshot);
    const struct value *nodes = value_get(snapshot, "nodes");
    for (size_t i = 0; value_key_at(nodes, i); i++)
        dispatch_update_node(scheduler, value_key_at(nodes, i), value_at(nodes, i));
    feed_restart(scheduler, snapshot);
    renew(scheduler);
}

static void refuse_server(struct scheduler *scheduler, const char *policy)
{
    LOG_ERROR("scheduler.unsafe_redis", "maxmemory_policy", policy, "message",
              "Redis could evict waiting jobs; set maxmemory-policy to noeviction");
    if (!scheduler->announced) {
        scheduler->exit_code = EXIT_FAILURE;
        ev_break(scheduler->loop, EVBREAK_ALL);
    }
}

static void on_bid(void *context, const struct value *reply)
{
    struct scheduler *scheduler = context;
    scheduler->ticking = false;
    if (!reply || scheduler->stopping)
        return;
    const struct value *snapshot = wire_decode_own(&scheduler->snapshot, reply->bytes, reply->size);
    if (!same(value_get_str(snapshot, "policy"), "noeviction")) {
        refuse_server(scheduler, value_get_str(snapshot, "policy"));
    } else if (!scheduler->announced) {
        scheduler->announced = true;
        puts("ready");
        fflush(stdout);
    }
    if (value_get_bool(snapshot, "leads", false))
        take_over(scheduler, snapshot);
    else
        feed_forget_snapshot(scheduler);
}

static void bid(void *context, const struct value *memory)
{
    struct scheduler *scheduler = context;
    scheduler->ticking = false;
    if (!memory || scheduler->stopping)
        return;
    if (!scheduler->announced)
        scripts_warn_of_unknown_policy(memory);
    char fresh[TOKEN_SIZE];
    digest_token(fresh);
    snprintf(scheduler->term, sizeof scheduler->term, "%s:%s", scheduler->id, fresh);
    struct command command = {0};
    scripts_command(&command, "lead", scheduler->settings->prefix);
    COMMAND_ADD(&command, scheduler->id, scheduler->term);
    command_add_int(&command, scheduler->settings->lease_ms);
    command_add(&command, value_str(memory));
    scheduler->ticking = redis_send(scheduler->commands, &command, on_bid, scheduler);
}

static void tick(struct scheduler *scheduler)
{
    if (scheduler->ticking || scheduler->stopping)
        return;
    if (scheduler->leading)
        renew(scheduler);
    else
        scheduler->ticking = scripts_ask_memory(scheduler->commands, bid, scheduler);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    tick(timer->data);
}

static void on_rights(void *context, const struct value *reply)
{
    struct scheduler *scheduler = context;
    scheduler->ticking = false;
    tick(scheduler);
}

static void on_up(void *context)
{
    struct scheduler *scheduler = context;
    scripts_load(scheduler->commands);
    if (!scheduler->announced)
        scheduler->ticking = scripts_require_rights(
            scheduler->commands, scheduler->settings->prefix, "scheduler", on_rights, scheduler);
    tick(scheduler);
}

static void on_down(void *context)
{
    step_down(context, "Redis was lost");
}

/* At the start a refusal is a mistake in the settings. Later it may be a change of passwords. */
static void on_failure(void *context, const char *reason, bool lasting)
{
    struct scheduler *scheduler = context;
    if (!lasting || scheduler->announced)
        return;
    AUTO_FREE char *message = diagnosis_advise(reason);
    LOG_ERROR("scheduler.failed", "message", message, "reason", reason);
    scheduler->exit_code = EXIT_FAILURE;
    ev_break(scheduler->loop, EVBREAK_ALL);
}

void lease_open(struct scheduler *scheduler, const struct redis_url *address)
{
    int64_t lease_ms = scheduler->settings->lease_ms;
    struct redis_owner owner = {on_up, on_down, scheduler, redis_silence_ms(lease_ms)};
    owner.on_failure = on_failure;
    digest_token(scheduler->id);
    scheduler->commands = redis_open(scheduler->loop, address, &owner);
    double period = (double)min_of(lease_ms / 5, 1000) / 1000;
    ev_timer_init(&scheduler->tick, on_tick, period, period);
    scheduler->tick.data = scheduler;
    ev_timer_start(scheduler->loop, &scheduler->tick);
}

static void on_resigned(void *context, const struct value *reply)
{
    ev_break(((struct scheduler *)context)->loop, EVBREAK_ALL);
}

void lease_resign(struct scheduler *scheduler)
{
    struct command command = {0};
    scheduler->stopping = true;
    step_down(scheduler, "it was told to stop");
    lease_command(scheduler, &command, "resign");
    if (!redis_send(scheduler->commands, &command, on_resigned, scheduler))
        on_resigned(scheduler, NULL);
}

void lease_close(struct scheduler *scheduler)
{
    step_down(scheduler, "it was told to stop");
    redis_close(scheduler->commands);
}
