#include "scheduler/dispatch.h"

#include <bsd/string.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/protocol/event.h"
#include "common/protocol/job_description.h"
#include "scheduler/outcome.h"
#include "scheduler/sendings.h"

static void occupy(struct dispatch *dispatch, struct queued *queued, const char *node,
                   int64_t since_us)
{
    strlcpy(queued->node, node, sizeof queued->node);
    fleet_occupy(&dispatch->fleet, queued->node, queued->ticket.lane, 1);
    policy_start(&dispatch->policy, &queued->ticket, since_us);
}

static void vacate(struct dispatch *dispatch, struct queued *queued)
{
    fleet_occupy(&dispatch->fleet, queued->node, queued->ticket.lane, -1);
    queued->node[0] = queued->token[0] = '\0';
}

static void forget(struct dispatch *dispatch, struct queued *queued)
{
    policy_remove(&dispatch->policy, &queued->ticket, monotonic_us());
    table_remove(&dispatch->queued, queued->entry);
    sendings_remove(&dispatch->sendings, queued);
    free(queued);
}

static void fail(struct dispatch *dispatch, struct queued *queued, const char *code,
                 const char *message)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *result = event_new_result(&arena, &queued->job);
    event_set_error(result, code, message);
    outcome_publish(dispatch->lease, queued->entry, &queued->job, result, queued->ticket.bytes);
    forget(dispatch, queued);
}

static struct job_description describe(const struct queued *queued)
{
    const struct job *job = &queued->job;
    return (struct job_description){
        .id = job->id,
        .conversation = job->conversation,
        .tenant = job->tenant,
        .reply_to = job->reply_to,
        .trace = job->trace,
        .explain = job->explain,
        .op = job->op->name,
        .batch = job->batch,
        .lane = queued->ticket.lane,
        .bytes = queued->ticket.bytes,
        .timeout_ms = queued->timeout_ms,
        .give_up = queued->lost,
        .expired = queued->expired,
    };
}

static void assign(struct dispatch *dispatch, struct queued *queued, const char *node)
{
    AUTO_BUFFER struct buffer description = {0};
    struct job_description job = describe(queued);
    job_description_encode(&description, &job);
    digest_token(queued->token);
    queued->attempts++;
    occupy(dispatch, queued, node, monotonic_us());
    struct value *items = lease_gather(dispatch->lease, BATCH_ASSIGN);
    value_push_str(items, queued->entry);
    value_push_str(items, queued->node);
    value_push_str(items, queued->token);
    value_push(items, value_new_int(items->arena, queued->ticket.bytes));
    value_push(items, value_new_strn(items->arena, description.data, description.size));
}

static void fail_unasked(struct dispatch *dispatch, struct queued *queued)
{
    AUTO_ARENA struct arena arena = {0};
    if (queued->journalled)
        fail(dispatch, queued, "storage",
             "no node could ask the store about this job, which was not run; " JOB_UNKNOWN_ADVICE);
    else if (queued->cancelled)
        fail(dispatch, queued, "cancelled", "the job was cancelled");
    else if (queued->expired)
        fail(dispatch, queued, "expired",
             arena_printf(&arena, JOB_EXPIRED_FORMAT, queued->job.max_wait_ms));
    else
        fail(dispatch, queued, "worker_lost",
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
static void route(struct dispatch *dispatch, struct queued *queued)
{
    bool may_run = !queued->cancelled && !queued->expired && !queued->lost;
    bool needs_clerk =
        queued->committing ||
        (queued->journalled && queued->attempts <= dispatch->lease->settings->max_attempts * 2);
    if (!may_run && !needs_clerk) {
        fail_unasked(dispatch, queued);
        return;
    }
    /* A resend must not be answered before an earlier sending, which may yet commit. */
    bool keeps_turn =
        queued->committing || queued->earlier || (!queued->cancelled && !queued->expired);
    policy_requeue(&dispatch->policy, &queued->ticket, may_run ? queued->job.op->lane : LANE_CLERK,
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

static void reconsider(struct dispatch *dispatch, struct queued *queued)
{
    queued->lost |= queued->attempts >= dispatch->lease->settings->max_attempts;
    for (struct queued *next; queued; queued = next) {
        next = queued->later && inherit_fate(queued->later) ? queued->later : NULL;
        route(dispatch, queued);
    }
}

static void expire_overdue(struct dispatch *dispatch, int64_t now_us)
{
    for (struct ticket *ticket;
         (ticket = policy_first_expiry(&dispatch->policy)) && ticket->expires_us <= now_us;) {
        struct queued *queued = (struct queued *)ticket;
        queued->expired = true;
        reconsider(dispatch, queued);
    }
}

static void watch_expiry(struct dispatch *dispatch, int64_t now_us)
{
    const struct ticket *first = policy_first_expiry(&dispatch->policy);
    dispatch->expiry.repeat = first ? (double)(first->expires_us - now_us) / 1e6 + 0.001 : 0;
    ev_timer_again(dispatch->lease->loop, &dispatch->expiry);
}

void dispatch_run(struct dispatch *dispatch)
{
    int64_t now_us = monotonic_us();
    expire_overdue(dispatch, now_us);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        const char *node;
        struct ticket *ticket;
        while ((node = fleet_next(&dispatch->fleet, lane)) &&
               (ticket = policy_next(&dispatch->policy, lane, now_us)))
            if (!fleet_has_one_left(&dispatch->fleet, lane) ||
                !policy_defer(&dispatch->policy, ticket))
                assign(dispatch, (struct queued *)ticket, node);
    }
    watch_expiry(dispatch, now_us);
}

static void on_expiry(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct dispatch *dispatch = timer->data;
    dispatch_run(dispatch);
    lease_flush(dispatch->lease);
}

void dispatch_init(struct dispatch *dispatch, struct lease *lease)
{
    *dispatch = (struct dispatch){.lease = lease};
    policy_init(&dispatch->policy);
    fleet_init(&dispatch->fleet);
    ev_init(&dispatch->expiry, on_expiry);
    dispatch->expiry.data = dispatch;
}

void dispatch_clear(struct dispatch *dispatch)
{
    ev_timer_stop(dispatch->lease->loop, &dispatch->expiry);
    policy_destroy(&dispatch->policy);
    fleet_destroy(&dispatch->fleet);
    table_clear(&dispatch->queued, free);
    table_free(&dispatch->sendings);
}

void dispatch_update_node(struct dispatch *dispatch, const struct node_member *node)
{
    int64_t slots[LANE_COUNT] = {0};
    /* A node of an earlier release brings its own script, and so is not refused when it joins. */
    bool is_too_weak = node->present && !node->description.uses_gvisor &&
                       settings_use_gvisor(dispatch->lease->settings);
    if (is_too_weak)
        LOG_WARNING("node.too_weak", "name", node->description.name, "message",
                    "it does not use gVisor, so it gets no jobs");
    if (!node->description.draining && !is_too_weak) {
        slots[LANE_WORKER] = node->description.workers;
        slots[LANE_CLERK] = node->description.clerks;
    }
    if (node->present)
        fleet_update(&dispatch->fleet, node->id, slots);
    else
        fleet_remove(&dispatch->fleet, node->id);
    LOG_INFO(node->present ? "node.present" : "node.gone", "node", node->id, "name",
             node->description.name, "workers", DECIMAL(slots[LANE_WORKER]));
}

static void take_back(struct dispatch *dispatch, struct queued *queued,
                      const struct queue_signal *signal)
{
    if (signal->kind == SIGNAL_DECLINED) {
        queued->attempts--;
    } else {
        queued->committing = signal->committing;
        queued->cancelled = signal->cancelled || (queued->cancelled && !queued->committing);
        LOG_WARNING("job.attempt_lost", JOB_LOG_FIELDS(&queued->job), "attempt",
                    DECIMAL(queued->attempts), "reason", signal->reason);
    }
    reconsider(dispatch, queued);
}

void dispatch_signal(struct dispatch *dispatch, const struct queue_signal *signal)
{
    if (signal->kind == SIGNAL_NODE) {
        dispatch_update_node(dispatch, &signal->node);
        return;
    }
    struct queued *queued = signal->entry ? table_get(&dispatch->queued, signal->entry) : NULL;
    if (!queued || !same(queued->token, signal->token))
        return;
    vacate(dispatch, queued);
    if (signal->kind == SIGNAL_FINISHED)
        forget(dispatch, queued);
    else
        take_back(dispatch, queued, signal);
}

static void resume(struct dispatch *dispatch, struct queued *queued,
                   const struct attempt_record *record)
{
    queued->attempts = record->attempts;
    queued->committing = record->committing;
    queued->cancelled = record->cancelled;
    queued->expired = record->expired;
    queued->lost = record->lost;
    if (!record->running) {
        reconsider(dispatch, queued);
        return;
    }
    policy_requeue(&dispatch->policy, &queued->ticket, record->lane, true, monotonic_us());
    strlcpy(queued->token, record->token, sizeof queued->token);
    occupy(dispatch, queued, record->node,
           record->since_ms * 1000 - dispatch->lease->redis_clock_us);
}

void dispatch_add(struct dispatch *dispatch, struct queued *queued,
                  const struct attempt_record *record)
{
    table_put(&dispatch->queued, queued->entry, queued);
    policy_add(&dispatch->policy, &queued->ticket, queued->job.conversation, queued->job.tenant,
               monotonic_us());
    sendings_add(&dispatch->sendings, queued);
    if (record)
        resume(dispatch, queued, record);
    else if (inherit_fate(queued))
        reconsider(dispatch, queued);
}

void dispatch_cancel(struct dispatch *dispatch, const char *entry, const struct job *job)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *result = event_new_result(&arena, job);
    struct queued *target =
        sendings_find(&dispatch->sendings, job->conversation, value_get_str(job->fields, "target"));
    if (target && !same(target->job.tenant, job->tenant)) {
        event_set_error(result, "forbidden", "that job belongs to another tenant");
        target = NULL;
    } else {
        value_set_bool(result, "cancelled", false);
    }
    if (!target) {
        outcome_publish(dispatch->lease, entry, job, result, 0);
        return;
    }
    outcome_cancel(dispatch->lease, entry, job, result, target);
    if (target->cancelled || target->committing)
        return;
    target->cancelled = true;
    if (target->ticket.state != TICKET_RUNNING)
        reconsider(dispatch, target);
}
