#include "scheduler/intake.h"

#include <bsd/string.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/protocol/event.h"
#include "common/protocol/oversize.h"
#include "scheduler/outcome.h"
#include "scheduler/policy/room.h"

enum {
    RETRY_AFTER_MS = 1000,
    /* Even max_wait_ms: 0 gets the moment that it takes to find a free slot. */
    SHORTEST_WAIT_MS = 20,
    /* A job of this size counts as a large transfer, as does any step of an upload in parts. */
    BULKY_BYTES = 1 << 20,
};

void intake_restart(struct intake *intake, const struct lead_answer *answer)
{
    strlcpy(intake->accepted, answer->accepted, sizeof intake->accepted);
    for (size_t i = 0; i < answer->job_count; i++) {
        struct attempt_record *record = must_alloc(sizeof *record);
        *record = answer->jobs[i].record;
        table_put(&intake->records, answer->jobs[i].entry, record);
    }
}

void intake_forget_records(struct intake *intake)
{
    table_clear(&intake->records, free);
}

/* What a predecessor accepted may be running, so no limit of this scheduler applies to it. */
static bool is_fresh(const struct intake *intake, const char *entry)
{
    return entry_id_is_after(entry, intake->accepted);
}

static const struct limits *limits_of(const struct intake *intake, const struct job *job)
{
    return settings_limits(intake->lease->settings, job->tenant);
}

static int check_count(const struct intake *intake, const struct limits *limits, int64_t held,
                       struct fault *fault)
{
    struct room room = {limits->queued_jobs, intake->dispatch->policy.waiting, held};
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

static int check_bytes(const struct intake *intake, int64_t held, int64_t bytes,
                       struct fault *fault)
{
    struct room room = {lease_queue_budget(intake->lease), intake->dispatch->policy.bytes, held};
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

static int check_room(const struct intake *intake, const struct job *job, int64_t bytes,
                      struct fault *fault)
{
    const struct policy *policy = &intake->dispatch->policy;
    int64_t waiting = policy_tenant_waiting(policy, job->tenant);
    if (check_count(intake, limits_of(intake, job), waiting, fault) < 0)
        return -1;
    return check_bytes(intake, policy_tenant_bytes(policy, job->tenant), bytes, fault);
}

static void refuse(struct intake *intake, struct arena *arena, const char *entry,
                   const struct job *job, const struct fault *fault)
{
    struct value *result = event_new_result(arena, job);
    struct value *error = event_set_error(result, fault->code, fault->message);
    if (same(fault->code, "overloaded")) {
        value_set_int(error, "retry_after_ms", RETRY_AFTER_MS);
        value_set_int(result, "retry_after_ms", RETRY_AFTER_MS);
    }
    outcome_publish(intake->lease, entry, job, result, 0);
}

static int64_t expiry_of(const struct intake *intake, const char *entry, const struct job *job)
{
    const int64_t far_ms = INT64_MAX / 4000;
    int64_t added_ms = min_of(entry_id_ms(entry), far_ms);
    if (job->max_wait_ms == JOB_NO_WAIT_LIMIT || job->max_wait_ms > far_ms)
        return POLICY_NEVER;
    return (added_ms + max_of(job->max_wait_ms, SHORTEST_WAIT_MS)) * 1000 -
           intake->lease->redis_clock_us;
}

static void enqueue(struct intake *intake, const char *entry, const struct job *job, int64_t bytes)
{
    struct queued *queued = queued_new(entry, job);
    queued->ticket = (struct ticket){
        .lane = job->op->lane,
        .priority = job->batch ? PRIORITY_BATCH : PRIORITY_INTERACTIVE,
        .takes_turn = job_takes_turn(job),
        .is_bulky = bytes >= BULKY_BYTES || value_get(job->fields, "upload"),
        .expires_us = expiry_of(intake, entry, job),
        .bytes = bytes,
        .excused_bytes = room_excused(lease_queue_budget(intake->lease), bytes),
        .most_workers = limits_of(intake, job)->tenant_running,
    };
    dispatch_add(intake->dispatch, queued, table_get(&intake->records, entry));
}

/* `verdict` and `fault` are what decoding the job gave. */
static void admit(struct intake *intake, struct arena *arena, const char *entry, struct job *job,
                  int64_t bytes, int verdict, struct fault *fault)
{
    if (!job_is_answerable(job)) {
        outcome_bury(intake->lease, entry, fault->message, bytes);
        return;
    }
    if (!intake->lease->explain_actions)
        job->explain = NULL;
    bool fresh = is_fresh(intake, entry);
    bool is_cancel = verdict == 0 && same(job->op->name, "cancel");
    if (verdict < 0 || (fresh && !is_cancel && check_room(intake, job, bytes, fault) < 0)) {
        refuse(intake, arena, entry, job, fault);
        return;
    }
    if (fresh)
        outcome_accept(intake->lease, entry, job);
    if (is_cancel)
        dispatch_cancel(intake->dispatch, entry, job);
    else
        enqueue(intake, entry, job, bytes);
}

void intake_entry(struct intake *intake, const char *entry, const struct value *payload)
{
    if (!payload) {
        outcome_bury(intake->lease, entry, "the entry has no field named job", 0);
        return;
    }
    bool fresh = is_fresh(intake, entry);
    int64_t job_mb = fresh ? intake->lease->settings->widest.job_mb : UINT32_MAX;
    AUTO_ARENA struct arena arena = {0};
    struct job job;
    struct fault fault;
    int verdict = job_decode(&job, &arena, payload->bytes, payload->size, job_mb, &fault);
    /* Whose limit holds is known only now. */
    if (fresh && job_check_size(payload->size, limits_of(intake, &job)->job_mb, &fault) < 0)
        verdict = -1;
    admit(intake, &arena, entry, &job, (int64_t)payload->size, verdict, &fault);
}

void intake_unreadable(struct intake *intake, const struct peek_answer *peek)
{
    AUTO_ARENA struct arena arena = {0};
    struct job job;
    struct fault fault;
    job_decode(&job, &arena, peek->outline->bytes, peek->outline->size,
               intake->lease->settings->widest.job_mb, &fault);
    oversize_job_fault(&fault, peek->bytes);
    /* An accepted job may have committed, so only a node can answer it. */
    bool goes_on = !is_fresh(intake, peek->entry) && job.op;
    admit(intake, &arena, peek->entry, &job, peek->bytes, goes_on ? 0 : -1, &fault);
}
