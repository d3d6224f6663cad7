#include "scheduler/intake.h"

#include <bsd/string.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/protocol/event.h"
#include "common/protocol/oversize.h"
#include "scheduler/dispatch.h"
#include "scheduler/lease.h"
#include "scheduler/outcome.h"
#include "scheduler/policy/room.h"

enum {
    RETRY_AFTER_MS = 1000,
    /* Even max_wait_ms: 0 gets the moment that it takes to find a free slot. */
    SHORTEST_WAIT_MS = 20,
};

static bool is_after(const char *entry, const char *other)
{
    char *rest, *other_rest;
    uint64_t time = strtoull(entry, &rest, 10), other_time = strtoull(other, &other_rest, 10);
    if (time != other_time)
        return time > other_time;
    return strtoull(rest + 1, NULL, 10) > strtoull(other_rest + 1, NULL, 10);
}

/* What a predecessor accepted may be running, so no limit of this scheduler applies to it. */
static bool is_fresh(const struct scheduler *scheduler, const char *entry)
{
    return is_after(entry, scheduler->accepted);
}

static int check_count(const struct scheduler *scheduler, int64_t held, struct fault *fault)
{
    const struct limits *limits = &scheduler->settings->limits;
    struct room room = {limits->queued_jobs, scheduler->policy.waiting, held};
    enum room_verdict verdict = room_ask(room, 1);
    if (verdict == ROOM_FULL)
        return FAULT(fault, "overloaded", "%" PRId64 " jobs are waiting (limits.queued_jobs)",
                     room.used);
    if (held >= limits->tenant_queued_jobs)
        return FAULT(fault, "overloaded",
                     "%" PRId64 " jobs of this tenant are waiting (limits.tenant_queued_jobs)",
                     limits->tenant_queued_jobs);
    if (verdict == ROOM_RESERVED)
        return FAULT(fault, "overloaded",
                     "%" PRId64 " jobs of this tenant are waiting, and the rest of the queue is "
                     "kept for other tenants (limits.queued_jobs)",
                     held);
    return 0;
}

static int check_bytes(const struct scheduler *scheduler, int64_t held, int64_t bytes,
                       struct fault *fault)
{
    struct room room = {lease_queue_budget(scheduler), scheduler->policy.bytes, held};
    enum room_verdict verdict = room_ask(room, bytes);
    if (verdict == ROOM_FULL)
        return FAULT(fault, "overloaded",
                     "unfinished jobs fill %.1f of %.1f MB, which leaves no room for this one of "
                     "%.1f MB (limits.queued_mb, or Redis's maxmemory)",
                     (double)room.used / MB, (double)room.size / MB, (double)bytes / MB);
    if (verdict == ROOM_RESERVED)
        return FAULT(fault, "overloaded",
                     "this tenant's unfinished jobs fill %.1f of %.1f MB, and the rest is kept for "
                     "other tenants (limits.queued_mb, or Redis's maxmemory)",
                     (double)held / MB, (double)room.size / MB);
    return 0;
}

static int check_room(const struct scheduler *scheduler, const struct job *job, int64_t bytes,
                      struct fault *fault)
{
    const struct policy *policy = &scheduler->policy;
    if (check_count(scheduler, policy_tenant_waiting(policy, job->tenant), fault) < 0)
        return -1;
    return check_bytes(scheduler, policy_tenant_bytes(policy, job->tenant), bytes, fault);
}

static void refuse(struct scheduler *scheduler, struct arena *arena, const char *entry,
                   const struct job *job, const struct fault *fault)
{
    struct value *result = event_new_result(arena, job);
    struct value *error = event_set_error(result, fault->code, fault->message);
    if (same(fault->code, "overloaded")) {
        value_set_int(error, "retry_after_ms", RETRY_AFTER_MS);
        value_set_int(result, "retry_after_ms", RETRY_AFTER_MS);
    }
    outcome_publish(scheduler, entry, job, result, 0);
}

/* One allocation holds the job's strings too, since there may be very many of these. */
static struct queued *new_queued(const struct job *job)
{
    struct job copy = *job;
    const char **strings[] = {&copy.id,       &copy.conversation, &copy.tenant,
                              &copy.reply_to, &copy.explain,      &copy.trace};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        size += *strings[i] ? strlen(*strings[i]) + 1 : 0;
    struct queued *queued = must_alloc(sizeof *queued + size);
    char *at = queued->strings;
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        if (*strings[i]) {
            const char *start = at;
            at = stpcpy(at, *strings[i]) + 1;
            *strings[i] = start;
        }
    }
    copy.fields = copy.warnings = NULL;
    queued->job = copy;
    return queued;
}

static int64_t expiry_of(const struct scheduler *scheduler, const char *entry,
                         const struct job *job)
{
    const int64_t far_ms = INT64_MAX / 4000;
    int64_t added_ms = min_of(strtoll(entry, NULL, 10), far_ms);
    if (job->max_wait_ms == JOB_NO_WAIT_LIMIT || job->max_wait_ms > far_ms)
        return POLICY_NEVER;
    return (added_ms + max_of(job->max_wait_ms, SHORTEST_WAIT_MS)) * 1000 -
           scheduler->redis_clock_us;
}

static void enqueue(struct scheduler *scheduler, const char *entry, const struct job *job,
                    int64_t bytes)
{
    struct queued *queued = new_queued(job);
    strlcpy(queued->entry, entry, sizeof queued->entry);
    queued->journalled = job_is_journalled(job);
    queued->timeout_ms = value_get_int(value_get(job->fields, "limits"), "timeout_ms", 0);
    queued->ticket = (struct ticket){
        .lane = job->op->lane,
        .priority = job->batch ? PRIORITY_BATCH : PRIORITY_INTERACTIVE,
        .takes_turn = job_takes_turn(job),
        .expires_us = expiry_of(scheduler, entry, job),
        .bytes = bytes,
        .excused_bytes = room_excused(lease_queue_budget(scheduler), bytes),
    };
    table_put(&scheduler->queued, entry, queued);
    policy_add(&scheduler->policy, &queued->ticket, job->conversation, job->tenant, monotonic_us());
    dispatch_adopt(scheduler, queued, table_get(&scheduler->records, entry));
}

/* `verdict` and `fault` are what decoding the job gave. */
static void admit(struct scheduler *scheduler, struct arena *arena, const char *entry,
                  struct job *job, int64_t bytes, int verdict, struct fault *fault)
{
    if (!job_is_answerable(job)) {
        outcome_bury(scheduler, entry, fault->message, bytes);
        return;
    }
    if (!scheduler->explain_actions)
        job->explain = NULL;
    bool fresh = is_fresh(scheduler, entry);
    bool is_cancel = verdict == 0 && same(job->op->name, "cancel");
    if (verdict < 0 || (fresh && !is_cancel && check_room(scheduler, job, bytes, fault) < 0)) {
        refuse(scheduler, arena, entry, job, fault);
        return;
    }
    if (fresh)
        outcome_accept(scheduler, entry, job);
    if (is_cancel)
        dispatch_cancel(scheduler, entry, job);
    else
        enqueue(scheduler, entry, job, bytes);
}

void intake_entry(struct scheduler *scheduler, const char *entry, const struct value *payload)
{
    if (!payload) {
        outcome_bury(scheduler, entry, "the entry has no field named job", 0);
        return;
    }
    struct limits limits = {
        .job_mb = is_fresh(scheduler, entry) ? scheduler->settings->limits.job_mb : UINT32_MAX};
    AUTO_ARENA struct arena arena = {0};
    struct job job;
    struct fault fault;
    int verdict = job_decode(&job, &arena, payload->bytes, payload->size, limits.job_mb, &fault);
    admit(scheduler, &arena, entry, &job, (int64_t)payload->size, verdict, &fault);
}

void intake_unreadable(struct scheduler *scheduler, const char *entry, const struct value *outline,
                       int64_t bytes)
{
    AUTO_ARENA struct arena arena = {0};
    struct job job;
    struct fault fault;
    job_decode(&job, &arena, outline->bytes, outline->size, scheduler->settings->limits.job_mb,
               &fault);
    oversize_job_fault(&fault, bytes);
    /* An accepted job may have committed, so only a node can answer it. */
    bool goes_on = !is_fresh(scheduler, entry) && job.op;
    admit(scheduler, &arena, entry, &job, bytes, goes_on ? 0 : -1, &fault);
}
