#include "scheduler/dispatch.h"

#include <bsd/string.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/protocol/event.h"
#include "common/protocol/wire.h"
#include "scheduler/lease.h"
#include "scheduler/outcome.h"
#include "scheduler/sendings.h"

static void occupy(struct scheduler *scheduler, struct queued *queued, const char *node,
                   int64_t since_us)
{
    strlcpy(queued->node, node, sizeof queued->node);
    fleet_occupy(&scheduler->fleet, queued->node, queued->ticket.lane, 1);
    policy_start(&scheduler->policy, &queued->ticket, since_us);
}

static void vacate(struct scheduler *scheduler, struct queued *queued)
{
    fleet_occupy(&scheduler->fleet, queued->node, queued->ticket.lane, -1);
    queued->node[0] = queued->token[0] = '\0';
}

static void forget(struct scheduler *scheduler, struct queued *queued)
{
    policy_remove(&scheduler->policy, &queued->ticket, monotonic_us());
    table_remove(&scheduler->queued, queued->entry);
    sendings_remove(&scheduler->sendings, queued);
    free(queued);
}

static void fail(struct scheduler *scheduler, struct queued *queued, const char *code,
                 const char *message)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *result = event_new_result(&arena, &queued->job);
    event_set_error(result, code, message);
    outcome_publish(scheduler, queued->entry, &queued->job, result, queued->ticket.bytes);
    forget(scheduler, queued);
}

/* What scripts and nodes need to know of a job without reading its payload. */
static void describe(const struct scheduler *scheduler, const struct queued *queued,
                     struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    const struct job *job = &queued->job;
    struct value *map = value_new(&arena, VALUE_MAP);
    value_set_str(map, "id", job->id);
    value_set_str(map, "conversation", job->conversation);
    value_set_str(map, "tenant", job->tenant);
    value_set_str(map, "reply_to", job->reply_to);
    value_set_str(map, "trace", job->trace);
    value_set_str(map, "explain", job->explain);
    value_set_str(map, "op", job->op->name);
    value_set_bool(map, "batch", job->batch);
    value_set_int(map, "lane", queued->ticket.lane);
    value_set_int(map, "bytes", queued->ticket.bytes);
    value_set_int(map, "timeout_ms", queued->timeout_ms);
    value_set_bool(map, "give_up", queued->lost);
    if (queued->expired)
        value_set_bool(map, "expired", true);
    wire_encode(out, map);
}

static void assign(struct scheduler *scheduler, struct queued *queued, const char *node)
{
    AUTO_BUFFER struct buffer description = {0};
    describe(scheduler, queued, &description);
    digest_token(queued->token);
    queued->attempts++;
    occupy(scheduler, queued, node, monotonic_us());
    struct value *items = lease_gather(scheduler, BATCH_ASSIGN);
    value_push_str(items, queued->entry);
    value_push_str(items, queued->node);
    value_push_str(items, queued->token);
    value_push(items, value_new_int(items->arena, queued->ticket.bytes));
    value_push(items, value_new_strn(items->arena, description.data, description.size));
}

static void fail_unasked(struct scheduler *scheduler, struct queued *queued)
{
    AUTO_ARENA struct arena arena = {0};
    if (queued->journalled)
        fail(scheduler, queued, "storage",
             "no node could ask the store about this job, which was not run; " JOB_UNKNOWN_ADVICE);
    else if (queued->cancelled)
        fail(scheduler, queued, "cancelled", "the job was cancelled");
    else if (queued->expired)
        fail(scheduler, queued, "expired",
             arena_printf(&arena, JOB_EXPIRED_FORMAT, queued->job.max_wait_ms));
    else
        fail(scheduler, queued, "worker_lost",
             arena_printf(&arena,
                          "the job's worker was lost on each of %" PRId64
                          " attempts; nothing changed",
                          queued->attempts));
}

/*
 * Decides about a job that no node holds. `cancelled`, `expired` and `worker_lost` say that nothing
 * changed, and only the store knows whether a lost attempt or an earlier sending has committed. So
 * a journalled job gets those from a clerk, which also journals a cancellation, so that a resend
 * does not run the job after all.
 */
static void route(struct scheduler *scheduler, struct queued *queued)
{
    bool may_run = !queued->cancelled && !queued->expired && !queued->lost;
    bool needs_clerk =
        queued->committing ||
        (queued->journalled && queued->attempts <= scheduler->settings->max_attempts * 2);
    if (!may_run && !needs_clerk) {
        fail_unasked(scheduler, queued);
        return;
    }
    /* A resend must not be answered before an earlier sending, which may yet commit. */
    bool keeps_turn =
        queued->committing || queued->earlier || (!queued->cancelled && !queued->expired);
    policy_requeue(&scheduler->policy, &queued->ticket, may_run ? queued->job.op->lane : LANE_CLERK,
                   keeps_turn, monotonic_us());
}

/* Its sender is about to hear that nothing changed, so a resend that is waiting may not run. */
static bool inherit_fate(struct queued *resend)
{
    const struct queued *earlier = resend->earlier;
    if (!earlier || (!earlier->expired && !earlier->lost) || resend->expired || resend->lost ||
        !earlier->journalled || !resend->journalled || resend->ticket.state == TICKET_RUNNING ||
        !same(earlier->job.tenant, resend->job.tenant))
        return false;
    resend->expired = earlier->expired;
    resend->lost = earlier->lost;
    return true;
}

static void reconsider(struct scheduler *scheduler, struct queued *queued)
{
    queued->lost |= queued->attempts >= scheduler->settings->max_attempts;
    for (struct queued *next; queued; queued = next) {
        next = queued->later && inherit_fate(queued->later) ? queued->later : NULL;
        route(scheduler, queued);
    }
}

static void expire_overdue(struct scheduler *scheduler, int64_t now_us)
{
    for (struct ticket *ticket;
         (ticket = policy_first_expiry(&scheduler->policy)) && ticket->expires_us <= now_us;) {
        struct queued *queued = (struct queued *)ticket;
        queued->expired = true;
        reconsider(scheduler, queued);
    }
}

static void watch_expiry(struct scheduler *scheduler, int64_t now_us)
{
    const struct ticket *first = policy_first_expiry(&scheduler->policy);
    scheduler->expiry.repeat = first ? (double)(first->expires_us - now_us) / 1e6 + 0.001 : 0;
    ev_timer_again(scheduler->loop, &scheduler->expiry);
}

void dispatch_run(struct scheduler *scheduler)
{
    if (!scheduler->caught_up)
        return;
    int64_t now_us = monotonic_us();
    expire_overdue(scheduler, now_us);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        const char *node;
        struct ticket *ticket;
        while ((node = fleet_next(&scheduler->fleet, lane)) &&
               (ticket = policy_next(&scheduler->policy, lane, now_us)))
            assign(scheduler, (struct queued *)ticket, node);
    }
    watch_expiry(scheduler, now_us);
}

static void on_expiry(struct ev_loop *loop, ev_timer *timer, int events)
{
    dispatch_run(timer->data);
    lease_flush(timer->data);
}

void dispatch_init(struct scheduler *scheduler)
{
    policy_init(&scheduler->policy);
    fleet_init(&scheduler->fleet);
    ev_init(&scheduler->expiry, on_expiry);
    scheduler->expiry.data = scheduler;
}

void dispatch_update_node(struct scheduler *scheduler, const char *id, const struct value *member)
{
    int64_t slots[LANE_COUNT] = {0};
    if (!value_get_bool(member, "draining", false)) {
        slots[LANE_WORKER] = value_get_int(member, "workers", 0);
        slots[LANE_CLERK] = value_get_int(member, "clerks", 0);
    }
    if (member)
        fleet_update(&scheduler->fleet, id, slots);
    else
        fleet_remove(&scheduler->fleet, id);
    LOG_INFO(member ? "node.present" : "node.gone", "node", id, "name",
             value_get_str(member, "name"), "workers", DECIMAL(slots[LANE_WORKER]));
}

static void take_back(struct scheduler *scheduler, struct queued *queued,
                      const struct value *signal)
{
    if (same(value_get_str(signal, "kind"), "declined")) {
        queued->attempts--;
    } else {
        queued->committing = value_get(signal, "committing");
        queued->cancelled = value_get_bool(signal, "cancelled", false) ||
                            (queued->cancelled && !queued->committing);
        LOG_WARNING("job.attempt_lost", JOB_LOG_FIELDS(&queued->job), "attempt",
                    DECIMAL(queued->attempts), "reason", value_get_str(signal, "reason"));
    }
    reconsider(scheduler, queued);
}

void dispatch_signal(struct scheduler *scheduler, const struct value *signal)
{
    const char *kind = value_get_str(signal, "kind");
    if (same(kind, "node")) {
        dispatch_update_node(scheduler, value_get_str(signal, "node"), value_get(signal, "member"));
        return;
    }
    const char *entry = value_get_str(signal, "entry");
    struct queued *queued = entry ? table_get(&scheduler->queued, entry) : NULL;
    if (!queued || !same(queued->token, value_get_str(signal, "token")))
        return;
    vacate(scheduler, queued);
    if (same(kind, "finished"))
        forget(scheduler, queued);
    else
        take_back(scheduler, queued, signal);
}

void dispatch_adopt(struct scheduler *scheduler, struct queued *queued, const struct value *record)
{
    sendings_add(&scheduler->sendings, queued);
    if (!record) {
        if (inherit_fate(queued))
            reconsider(scheduler, queued);
        return;
    }
    queued->lost = value_get_bool(value_get(record, "job"), "give_up", false);
    queued->attempts = value_get_int(record, "attempt", 0);
    queued->committing = value_get(record, "committing");
    queued->cancelled = value_get(record, "cancel");
    queued->expired = value_get_bool(value_get(record, "job"), "expired", false);
    const char *node = value_get_str(record, "node");
    if (!node) {
        reconsider(scheduler, queued);
        return;
    }
    enum lane lane = (enum lane)value_get_int(value_get(record, "job"), "lane", LANE_WORKER);
    policy_requeue(&scheduler->policy, &queued->ticket, lane, true, monotonic_us());
    strlcpy(queued->token, value_get_str(record, "token"), sizeof queued->token);
    occupy(scheduler, queued, node,
           value_get_int(record, "since", 0) * 1000 - scheduler->redis_clock_us);
}

static void send_cancel(struct scheduler *scheduler, const char *entry, const struct job *job,
                        struct value *result, const struct queued *target)
{
    AUTO_BUFFER struct buffer yes = {0};
    AUTO_BUFFER struct buffer no = {0};
    struct command command = {0};
    wire_encode(&no, result);
    value_set_bool(result, "cancelled", true);
    wire_encode(&yes, result);
    lease_command(scheduler, &command, "cancel");
    COMMAND_ADD(&command, entry, job->reply_to, job->id);
    command_add_bytes(&command, yes.data, yes.size);
    command_add_bytes(&command, no.data, no.size);
    COMMAND_ADD(&command, target->entry, target->token, job->tenant);
    lease_send(scheduler, &command);
}

void dispatch_cancel(struct scheduler *scheduler, const char *entry, const struct job *job)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *result = event_new_result(&arena, job);
    struct queued *target = sendings_find(&scheduler->sendings, job->conversation,
                                          value_get_str(job->fields, "target"));
    if (target && !same(target->job.tenant, job->tenant)) {
        event_set_error(result, "forbidden", "that job belongs to another tenant");
        target = NULL;
    } else {
        value_set_bool(result, "cancelled", false);
    }
    if (!target) {
        outcome_publish(scheduler, entry, job, result, 0);
        return;
    }
    send_cancel(scheduler, entry, job, result, target);
    if (target->cancelled || target->committing)
        return;
    target->cancelled = true;
    if (target->ticket.state != TICKET_RUNNING)
        reconsider(scheduler, target);
}
