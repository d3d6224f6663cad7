#include "worker/node/attempts.h"

#include <bsd/string.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/base/table.h"
#include "worker/node/carrier.h"
#include "worker/node/held_job.h"

/* A result is given up after this many losses of its own doing. */
enum { RESULT_TRIES = 2 };

struct attempts {
    struct attempts_setup setup;
    const struct settings *settings;
    struct carrier carrier;
    struct table by_token; /* in order of arrival */
    bool halted;
};

struct attempt {
    struct attempts *all;
    struct held_job job;
    bool asking;
    int losses;              /* of this stage's question, through its own doing */
    struct child_slot *slot; /* while it is running or committing */
    ev_timer deadline;
    int64_t due_ms;
    int64_t extra_ms; /* that its child has asked for */
};

/* A reply can come after its attempt has gone, so it finds the attempt by token. */
struct attempt_question {
    struct attempts *all;
    char token[TOKEN_SIZE];
    enum held_stage stage;
    const struct redis *claimed; /* from the carrier, if the question or its answer is large */
};

static const struct limits *limits_of(const struct attempt *attempt)
{
    return settings_limits(attempt->all->settings, attempt->job.assignment.job.tenant);
}

/* How long the attempt may take, if its program asks for `asked_ms`; 0 asks for the usual. */
static int64_t allowance_ms(const struct attempt *attempt, int64_t asked_ms)
{
    const struct limits *limits = limits_of(attempt);
    return (asked_ms ? min_of(asked_ms, limits->max_timeout_ms) : limits->timeout_ms) +
           attempt->all->settings->attempt_grace_ms + attempt->extra_ms;
}

static int64_t usual_allowance_ms(const struct attempt *attempt)
{
    return allowance_ms(attempt, attempt->job.assignment.job.timeout_ms);
}

/* 0 stops the clock, for while it is Redis that the attempt waits for. */
static void set_deadline(struct attempt *attempt, int64_t ms)
{
    attempt->due_ms = max_of(attempt->due_ms, monotonic_ms() + ms);
    attempt->deadline.repeat = (double)ms / 1000;
    ev_timer_again(attempt->all->setup.loop, &attempt->deadline);
}

static void extend_deadline(struct attempt *attempt, int64_t extra_ms)
{
    attempt->extra_ms += extra_ms;
    if (!ev_is_active(&attempt->deadline))
        return;
    double left_s = ev_timer_remaining(attempt->all->setup.loop, &attempt->deadline);
    set_deadline(attempt, max_of((int64_t)(left_s * 1000), 0) + extra_ms);
}

static void forget(void *item, void *context)
{
    struct attempt *attempt = item;
    ev_timer_stop(attempt->all->setup.loop, &attempt->deadline);
    table_remove(&attempt->all->by_token, attempt->job.assignment.token);
    held_job_free(&attempt->job);
    free(attempt);
}

static bool send_question(const struct attempt *attempt, struct redis *claimed,
                          const struct command *command, redis_callback *callback)
{
    struct attempt_question *question = must_alloc(sizeof *question);
    *question = (struct attempt_question){
        .all = attempt->all, .stage = attempt->job.stage, .claimed = claimed};
    strlcpy(question->token, attempt->job.assignment.token, sizeof question->token);
    if (redis_send(claimed ? claimed : attempt->all->setup.commands, command, callback, question))
        return true;
    free(question);
    return false;
}

static struct attempt *asker_of(const struct attempt_question *question)
{
    struct attempt *attempt = table_get(&question->all->by_token, question->token);
    return attempt && attempt->job.stage == question->stage ? attempt : NULL;
}

static void on_answer(void *context, const struct value *reply);

static void ask(void *item, void *context)
{
    struct attempt *attempt = item;
    struct attempts *all = attempt->all;
    enum held_stage stage = attempt->job.stage;
    if (attempt->asking || stage == HELD_WAITING || stage == HELD_RUNNING)
        return;
    bool is_large = held_job_is_large(&attempt->job);
    struct redis *claimed = is_large ? carrier_claim(&all->carrier, all->setup.commands) : NULL;
    if (is_large && !claimed)
        return;
    struct command command = {0};
    AUTO_BUFFER struct buffer scratch = {0};
    held_job_question(&attempt->job, &command, &scratch);
    attempt->asking = send_question(attempt, claimed, &command, on_answer);
}

/* For a stage that has a question for Redis. */
static void enter(struct attempt *attempt, enum held_stage stage)
{
    attempt->job.stage = stage;
    attempt->asking = false;
    attempt->losses = 0;
    set_deadline(attempt, 0);
    ask(attempt, NULL);
    if (stage == HELD_COMMITTING || !attempt->slot)
        return;
    children_vacate(attempt->slot);
    attempt->slot = NULL;
}

/* Returns the job to the scheduler. */
static void give_back(void *context, const char *reason)
{
    struct attempt *attempt = context;
    held_job_keep_reason(&attempt->job, reason);
    enter(attempt, HELD_RELEASING);
}

/* A result that no client can read would also bar the way to all later events of its stream. */
static void take_result(struct attempt *attempt, const struct message *message)
{
    held_job_keep_result(&attempt->job, &message->summary, message->body, message->size);
    bool in_doubt = held_job_is_large(&attempt->job) &&
                    !carrier_is_readable(&attempt->all->carrier, (int64_t)message->size);
    enter(attempt, in_doubt ? HELD_PROBING : HELD_FINISHING);
}

static void on_announced(void *context, const struct value *reply)
{
    AUTO_FREE struct attempt_question *question = context;
    const struct attempt *attempt = asker_of(question);
    if (attempt && value_int(reply, 1) == 0)
        children_send(attempt->slot, &(struct message){MESSAGE_CANCEL});
}

/* Not repeated if it is lost: the result has all that it says. */
static void announce(const struct attempt *attempt, const struct message *event)
{
    struct command command = {0};
    held_job_script(&attempt->job, &command, "announce");
    command_add_bytes(&command, event->body, event->size);
    command_add(&command, event->event_type);
    command_add_int(&command, children_index(attempt->slot));
    send_question(attempt, NULL, &command, on_announced);
}

static void on_child_message(void *context, const struct message *message)
{
    struct attempt *attempt = context;
    if (message->kind == MESSAGE_EVENT) {
        announce(attempt, message);
    } else if (message->kind == MESSAGE_EXTEND) {
        extend_deadline(attempt, message->extra_ms);
    } else if (message->kind == MESSAGE_COMMIT) {
        held_job_keep_commit(&attempt->job, &message->commit);
        enter(attempt, HELD_COMMITTING);
    } else if (message->kind == MESSAGE_RESULT) {
        take_result(attempt, message);
        attempts_dispatch(attempt->all);
    } else if (message->kind == MESSAGE_RELEASE) {
        give_back(attempt, message->reason);
        attempts_dispatch(attempt->all);
    }
}

static void dispatch(void *item, void *context)
{
    struct attempt *attempt = item;
    struct held_job *job = &attempt->job;
    if (job->stage != HELD_WAITING)
        return;
    attempt->slot = children_occupy(attempt->all->setup.children, job->assignment.job.lane,
                                    &(struct slot_user){on_child_message, give_back, attempt});
    if (!attempt->slot)
        return;
    job->stage = HELD_RUNNING;
    set_deadline(attempt, usual_allowance_ms(attempt));
    struct message message = {MESSAGE_JOB, .assignment = job->assignment, .body = job->body.data,
                              .limits = *limits_of(attempt), .size = job->body.size};
    children_send(attempt->slot, &message);
    buffer_free(&job->body);
}

void attempts_dispatch(struct attempts *attempts)
{
    table_each(&attempts->by_token, dispatch, NULL);
}

/* `part` is the next of the payload, or all of it. */
static void take_payload(struct attempt *attempt, const struct value *part)
{
    struct held_job *job = &attempt->job;
    if (!part) {
        /* Someone deleted the entry, so there is nobody to answer. */
        buffer_free(&job->body);
        enter(attempt, HELD_FINISHING);
        return;
    }
    buffer_add(&job->body, part->bytes, part->size);
    if (!fetch_is_last(&job->fetch, part))
        return;
    job->stage = HELD_WAITING;
    set_deadline(attempt, usual_allowance_ms(attempt));
    dispatch(attempt, NULL);
}

/* Redis closed the connection on this attempt's large message, and on nothing else. */
static void take_loss(struct attempt *attempt)
{
    struct held_job *job = &attempt->job;
    /* A job that may have committed has to reach the store, in however many parts. */
    bool is_hopeless = job->stage == HELD_FETCHING
                           ? !fetch_divide(&job->fetch) && !job->assignment.settle
                           : ++attempt->losses == RESULT_TRIES;
    if (!is_hopeless)
        return;
    LOG_WARNING("job.oversize", JOB_LOG_FIELDS(&job->assignment.job), "message",
                "Redis will not carry the job or its result; the result names the setting");
    held_job_answer_oversize(job);
    enter(attempt, HELD_FINISHING);
}

static void conclude(struct attempt *attempt, bool counted)
{
    const struct attempts *all = attempt->all;
    const struct assignment *assignment = &attempt->job.assignment;
    const struct outcome_summary *summary = &attempt->job.summary;
    if (attempt->job.stage == HELD_FINISHING && counted && all->settings->log_jobs)
        LOG_INFO("job.finished", JOB_LOG_FIELDS(&assignment->job), "op", assignment->job.op,
                 "status", summary->status, "code", summary->code, "queue_ms",
                 DECIMAL(assignment->queue_ms), "run_ms",
                 summary->has_run_ms ? DECIMAL(summary->run_ms) : NULL);
    forget(attempt, NULL);
    all->setup.on_concluded(all->setup.context);
}

/* Reads the answer of commit.lua. */
static enum commit_leave verdict_of(const struct value *reply)
{
    if (same(value_str(reply), "go"))
        return LEAVE_GRANTED;
    return same(value_str(reply), "cancelled") ? LEAVE_CANCELLED : LEAVE_REVOKED;
}

static void take_answer(struct attempt *attempt, const struct value *reply)
{
    struct held_job *job = &attempt->job;
    if (job->stage == HELD_FETCHING) {
        take_payload(attempt, fetch_part(&job->fetch, &job->arena, reply));
    } else if (job->stage == HELD_PROBING) {
        carrier_note_readable(&attempt->all->carrier, (int64_t)reply->size);
        enter(attempt, HELD_FINISHING);
    } else if (job->stage == HELD_COMMITTING) {
        job->stage = HELD_RUNNING;
        set_deadline(attempt, allowance_ms(attempt, 0));
        children_send(attempt->slot,
                      &(struct message){MESSAGE_VERDICT, .verdict = verdict_of(reply)});
    } else {
        conclude(attempt, value_int(reply, 0));
    }
}

static void on_answer(void *context, const struct value *reply)
{
    AUTO_FREE struct attempt_question *question = context;
    struct attempts *all = question->all;
    struct attempt *attempt = asker_of(question);
    if (all->halted)
        return;
    if (question->claimed)
        carrier_release(&all->carrier, question->claimed, !reply);
    if (attempt)
        attempt->asking = false;
    if (attempt && reply)
        take_answer(attempt, reply);
    else if (attempt && question->claimed && question->claimed != all->setup.commands)
        take_loss(attempt);
    if (question->claimed)
        attempts_resume(all);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct attempt *attempt = timer->data;
    if (attempt->slot)
        children_replace(attempt->slot, "missed the deadline of its job");
    else
        give_back(attempt, "no worker was ready for it");
}

/* A child that has not begun is told in the assignment; one that is committing, by the verdict. */
static void interrupt(struct attempt *attempt)
{
    attempt->job.assignment.cancelled = true;
    if (attempt->job.stage == HELD_RUNNING)
        children_send(attempt->slot, &(struct message){MESSAGE_CANCEL});
}

/* The attempt takes over `arena`, which `message` points into. */
static void take_on(struct attempts *all, const struct node_message *message, struct arena *arena)
{
    struct attempt *attempt = must_alloc(sizeof *attempt);
    attempt->all = all;
    held_job_init(&attempt->job, &message->assignment, arena, all->settings->prefix);
    attempt->due_ms = monotonic_ms() + usual_allowance_ms(attempt);
    ev_init(&attempt->deadline, on_deadline);
    attempt->deadline.data = attempt;
    table_put(&all->by_token, message->assignment.token, attempt);
    if (message->payload)
        take_payload(attempt, message->payload);
    else
        ask(attempt, NULL);
}

void attempts_receive(struct attempts *attempts, const char *packed, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct node_message message;
    if (!assignment_decode(&message, &arena, packed, size))
        return;
    struct attempt *known = table_get(&attempts->by_token, message.assignment.token);
    if (known && message.kind == NODE_MESSAGE_CANCEL)
        interrupt(known);
    else if (!known && message.kind == NODE_MESSAGE_ASSIGN)
        take_on(attempts, &message, &arena);
}

void attempts_resume(struct attempts *attempts)
{
    table_each(&attempts->by_token, ask, NULL);
}

static void revoke_one(void *item, void *context)
{
    struct attempt *attempt = item;
    if (attempt->slot)
        interrupt(attempt);
    else
        forget(attempt, NULL);
}

void attempts_revoke_all(struct attempts *attempts)
{
    table_each(&attempts->by_token, revoke_one, NULL);
}

size_t attempts_count(const struct attempts *attempts)
{
    return table_count(&attempts->by_token);
}

static void note_if_young(void *item, void *context)
{
    *(bool *)context |= ((const struct attempt *)item)->due_ms > monotonic_ms();
}

bool attempts_are_worth_waiting_for(const struct attempts *attempts)
{
    bool any = false;
    table_each(&attempts->by_token, note_if_young, &any);
    return any;
}

static void on_carrier_ready(void *context)
{
    attempts_resume(context);
}

struct attempts *attempts_open(const struct attempts_setup *setup)
{
    struct attempts *attempts = must_alloc(sizeof *attempts);
    attempts->setup = *setup;
    attempts->settings = setup->plan->settings;
    attempts->carrier = (struct carrier){setup->loop, setup->plan->address,
                                         attempts->settings->lease_ms, on_carrier_ready, attempts};
    return attempts;
}

void attempts_halt(struct attempts *attempts)
{
    attempts->halted = true;
}

void attempts_disconnect(struct attempts *attempts)
{
    carrier_close(&attempts->carrier);
}

void attempts_free(struct attempts *attempts)
{
    table_each(&attempts->by_token, forget, NULL);
    table_free(&attempts->by_token);
    free(attempts);
}
