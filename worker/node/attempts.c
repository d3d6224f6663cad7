#include "worker/node/attempts.h"

#include <bsd/string.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/protocol/oversize.h"
#include "common/protocol/wire.h"
#include "common/redis/scripts.h"
#include "worker/node/children.h"
#include "worker/node/fetch.h"
#include "worker/node/membership.h"

/* Added to the deadline for each MB that one file may have, to store it. */
enum { MS_PER_FILE_MB = 20 };
/* A result is given up after this many losses of its own doing. */
enum { RESULT_TRIES = 2 };

enum stage {
    FETCHING, /* asking for the payload */
    WAITING,  /* for a member */
    RUNNING,
    COMMITTING, /* asking whether it may */
    PROBING,    /* asking whether a client could read a result of this size */
    FINISHING,  /* asking to publish the result */
    RELEASING,  /* asking to take the job back */
};

struct attempt {
    struct node *node;
    struct arena arena;
    struct value *assignment; /* see common/redis/lua/assign.lua */
    const struct value *job;
    const char *entry, *token;
    enum stage stage;
    bool asking;
    struct member *member;
    const struct value *said; /* the head of the member's message that the stage is about */
    struct buffer body;       /* the payload, and later the result */
    struct fetch fetch;
    int losses;    /* of this stage's question, through its own doing */
    bool is_large; /* of the result: Redis may refuse it */
    ev_timer deadline;
    int64_t due_ms;
};

/* A reply can come after its attempt has gone, so it finds the attempt by token. */
struct question {
    struct node *node;
    char token[TOKEN_SIZE];
    enum stage stage;
    const struct redis *claimed; /* from the carrier, if the question or its answer is large */
};

#define ATTEMPT_LOG_FIELDS(job)                                                                    \
    "job", value_get_str(job, "id"), "conversation", value_get_str(job, "conversation"), "tenant", \
        value_get_str(job, "tenant"), "trace", value_get_str(job, "trace")

static int64_t grace_ms(const struct settings *settings)
{
    return settings->attempt_grace_ms + settings->limits.file_mb * MS_PER_FILE_MB;
}

static int64_t allowance_ms(const struct attempt *attempt)
{
    const struct settings *settings = attempt->node->settings;
    int64_t asked = value_get_int(attempt->job, "timeout_ms", 0),
            most = settings->limits.timeout_ms;
    return (asked ? min_of(asked, most) : most) + grace_ms(settings);
}

/* 0 stops the clock, for while it is Redis that the attempt waits for. */
static void set_deadline(struct attempt *attempt, int64_t ms)
{
    attempt->due_ms = max_of(attempt->due_ms, monotonic_ms() + ms);
    attempt->deadline.repeat = (double)ms / 1000;
    ev_timer_again(attempt->node->loop, &attempt->deadline);
}

static void forget(void *item, void *context)
{
    struct attempt *attempt = item;
    ev_timer_stop(attempt->node->loop, &attempt->deadline);
    table_remove(&attempt->node->attempts, attempt->token);
    buffer_free(&attempt->body);
    arena_free(&attempt->arena);
    free(attempt);
}

static void tell_member(const struct attempt *attempt, const char *kind, const char *answer)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *head = link_head(&arena, kind);
    value_set_str(head, "answer", answer);
    child_send(attempt->member->child, head, NULL, 0);
}

static void start_script(const struct attempt *attempt, struct command *command, const char *name)
{
    scripts_command(command, name, attempt->node->settings->prefix);
    COMMAND_ADD(command, attempt->entry, attempt->token);
}

static bool send_question(const struct attempt *attempt, struct redis *claimed,
                          const struct command *command, redis_callback *callback)
{
    struct question *question = must_alloc(sizeof *question);
    *question =
        (struct question){.node = attempt->node, .stage = attempt->stage, .claimed = claimed};
    strlcpy(question->token, attempt->token, sizeof question->token);
    if (redis_send(claimed ? claimed : attempt->node->commands, command, callback, question))
        return true;
    free(question);
    return false;
}

static void on_answer(void *context, const struct value *reply);

static void ask(void *item, void *context)
{
    struct attempt *attempt = item;
    if (attempt->asking || attempt->stage == WAITING || attempt->stage == RUNNING)
        return;
    struct node *node = attempt->node;
    bool is_large = attempt->stage == FETCHING || attempt->is_large;
    struct redis *claimed = is_large ? carrier_claim(&node->carrier, node->commands) : NULL;
    if (is_large && !claimed)
        return;
    struct command command = {0};
    AUTO_BUFFER struct buffer scratch = {0};
    if (attempt->stage == FETCHING) {
        fetch_command(&attempt->fetch, attempt->body.size, &command, &scratch);
    } else if (attempt->stage == PROBING) {
        scripts_command(&command, "probe", node->settings->prefix);
        command_add_int(&command, (int64_t)attempt->body.size / KB + 1);
    } else if (attempt->stage == COMMITTING) {
        start_script(attempt, &command, "commit");
        command_add(&command, value_get_str(attempt->said, "mark"));
        command_add_int(&command, value_get_bool(attempt->said, "records_cancel", false));
    } else if (attempt->stage == FINISHING) {
        wire_encode(&scratch, attempt->said);
        start_script(attempt, &command, "finish");
        command_add_bytes(&command, buffer_text(&attempt->body), attempt->body.size);
        command_add_bytes(&command, scratch.data, scratch.size);
    } else {
        start_script(attempt, &command, "release");
        command_add(&command, value_get_str(attempt->said, "reason"));
    }
    attempt->asking = send_question(attempt, claimed, &command, on_answer);
}

static void enter(struct attempt *attempt, enum stage stage, const struct value *said)
{
    AUTO_BUFFER struct buffer packed = {0};
    wire_encode(&packed, said);
    attempt->said = wire_decode_own(&attempt->arena, packed.data, packed.size);
    attempt->stage = stage;
    attempt->asking = false;
    attempt->losses = 0;
    set_deadline(attempt, 0);
    ask(attempt, NULL);
    if (stage == COMMITTING || !attempt->member)
        return;
    attempt->member->attempt = NULL;
    attempt->member->since_us = monotonic_us();
    attempt->member = NULL;
}

void attempts_give_back(struct attempt *attempt, const char *reason)
{
    struct value *said = value_new(&attempt->arena, VALUE_MAP);
    value_set_str(said, "reason", reason);
    enter(attempt, RELEASING, said);
}

static void dispatch(void *item, void *context)
{
    struct attempt *attempt = item;
    if (attempt->stage != WAITING)
        return;
    attempt->member = children_find_idle(attempt->node, value_get_int(attempt->job, "lane", 0));
    if (!attempt->member)
        return;
    attempt->member->attempt = attempt;
    attempt->stage = RUNNING;
    set_deadline(attempt, allowance_ms(attempt));
    child_send(attempt->member->child, attempt->assignment, attempt->body.data, attempt->body.size);
    buffer_free(&attempt->body);
}

void attempts_dispatch(struct node *node)
{
    table_each(&node->attempts, dispatch, NULL);
}

/* `part` is the next of the payload, or all of it. */
static void take_payload(struct attempt *attempt, const struct value *part)
{
    if (!part) {
        /* Someone deleted the entry, so there is nobody to answer. */
        buffer_free(&attempt->body);
        enter(attempt, FINISHING, value_new(&attempt->arena, VALUE_MAP));
        return;
    }
    buffer_add(&attempt->body, part->bytes, part->size);
    if (!fetch_is_last(&attempt->fetch, part))
        return;
    attempt->stage = WAITING;
    set_deadline(attempt, allowance_ms(attempt));
    dispatch(attempt, NULL);
}

/* Publishes `result` in place of what the member gave, if anything. */
static void finish_instead(struct attempt *attempt, const struct value *result)
{
    AUTO_BUFFER struct buffer replaced = attempt->body;
    struct value *said = value_new(&attempt->arena, VALUE_MAP);
    value_merge(said, attempt->said);
    value_set(said, "status", value_get(result, "status"));
    value_set(said, "code", value_get(value_get(result, "error"), "code"));
    LOG_WARNING("job.oversize", ATTEMPT_LOG_FIELDS(attempt->job), "message",
                "Redis will not carry the job or its result; the result names the setting");
    attempt->body = (struct buffer){0};
    wire_encode(&attempt->body, result);
    attempt->is_large = false;
    enter(attempt, FINISHING, said);
}

/* Redis closed the connection on this attempt's large message, and on nothing else. */
static void take_loss(struct attempt *attempt)
{
    const struct buffer *body = &attempt->body;
    if (attempt->stage == FETCHING) {
        /* A job that may have committed has to reach the store, in however many parts. */
        if (!fetch_divide(&attempt->fetch) && !value_get(attempt->assignment, "settle"))
            finish_instead(
                attempt, oversize_job_result(&attempt->arena, attempt->job, attempt->fetch.bytes));
    } else if (++attempt->losses == RESULT_TRIES) {
        struct value *result = wire_decode_own(&attempt->arena, body->data, body->size);
        enum oversize_way way =
            attempt->stage == PROBING ? OVERSIZE_OUT_OF_REDIS : OVERSIZE_INTO_REDIS;
        finish_instead(attempt,
                       oversize_result(&attempt->arena, result, value_get_str(attempt->job, "op"),
                                       (int64_t)body->size, way));
    }
}

/* A result that no client can read would also bar the way to all later events of its stream. */
static void take_result(struct attempt *attempt, const struct message *message)
{
    int64_t bytes = (int64_t)message->size;
    buffer_add(&attempt->body, message->body, message->size);
    attempt->is_large = bytes > OVERSIZE_SAFE_BYTES;
    bool in_doubt = attempt->is_large && !carrier_is_readable(&attempt->node->carrier, bytes);
    enter(attempt, in_doubt ? PROBING : FINISHING, message->head);
}

static void conclude(struct attempt *attempt, bool counted)
{
    struct node *node = attempt->node;
    const struct value *said = attempt->said, *run_ms = value_get(said, "run_ms");
    if (attempt->stage == FINISHING && counted && node->settings->log_jobs)
        LOG_INFO("job.finished", ATTEMPT_LOG_FIELDS(attempt->job), "op",
                 value_get_str(attempt->job, "op"), "status", value_get_str(said, "status"), "code",
                 value_get_str(said, "code"), "queue_ms",
                 DECIMAL(value_get_int(attempt->assignment, "queue_ms", 0)), "run_ms",
                 run_ms ? DECIMAL(value_int(run_ms, 0)) : NULL);
    forget(attempt, NULL);
    if (node->draining)
        membership_renew(node);
}

static struct attempt *asker_of(const struct question *question)
{
    struct attempt *attempt = table_get(&question->node->attempts, question->token);
    return attempt && attempt->stage == question->stage ? attempt : NULL;
}

static void take_answer(struct attempt *attempt, const struct value *reply)
{
    if (attempt->stage == FETCHING) {
        take_payload(attempt, fetch_part(&attempt->fetch, &attempt->arena, reply));
    } else if (attempt->stage == PROBING) {
        carrier_note_readable(&attempt->node->carrier, (int64_t)reply->size);
        enter(attempt, FINISHING, attempt->said);
    } else if (attempt->stage == COMMITTING) {
        attempt->stage = RUNNING;
        set_deadline(attempt, grace_ms(attempt->node->settings) +
                                  attempt->node->settings->limits.timeout_ms);
        tell_member(attempt, "verdict", value_str(reply));
    } else {
        conclude(attempt, value_int(reply, 0));
    }
}

static void on_answer(void *context, const struct value *reply)
{
    AUTO_FREE struct question *question = context;
    struct node *node = question->node;
    struct attempt *attempt = asker_of(question);
    if (node->stopping)
        return;
    if (question->claimed)
        carrier_release(&node->carrier, question->claimed, !reply);
    if (attempt)
        attempt->asking = false;
    if (attempt && reply)
        take_answer(attempt, reply);
    else if (attempt && question->claimed && question->claimed != node->commands)
        take_loss(attempt);
    if (question->claimed)
        attempts_resume(node);
}

static void on_announced(void *context, const struct value *reply)
{
    AUTO_FREE struct question *question = context;
    const struct attempt *attempt = asker_of(question);
    if (attempt && value_int(reply, 1) == 0)
        tell_member(attempt, "cancel", NULL);
}

void attempts_hear(struct attempt *attempt, const struct message *message)
{
    if (same(message->kind, "event")) {
        /* Not repeated if it is lost: the result has all that it says. */
        struct command command = {0};
        start_script(attempt, &command, "announce");
        command_add_bytes(&command, message->body, message->size);
        command_add(&command, value_get_str(message->head, "type"));
        command_add_int(&command, attempt->member->index);
        send_question(attempt, NULL, &command, on_announced);
    } else if (same(message->kind, "commit")) {
        enter(attempt, COMMITTING, message->head);
    } else {
        if (same(message->kind, "result"))
            take_result(attempt, message);
        else
            enter(attempt, RELEASING, message->head);
        attempts_dispatch(attempt->node);
    }
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct attempt *attempt = timer->data;
    if (attempt->member)
        children_replace(attempt->member, "missed the deadline of its job");
    else
        attempts_give_back(attempt, "no worker was ready for it");
}

/* A member that has not begun is told in the assignment; one that is committing, by the verdict. */
static void interrupt(struct attempt *attempt)
{
    value_set_bool(attempt->assignment, "cancelled", true);
    if (attempt->stage == RUNNING)
        tell_member(attempt, "cancel", NULL);
}

static void take_on(struct node *node, const char *packed, size_t size)
{
    struct attempt *attempt = must_alloc(sizeof *attempt);
    attempt->node = node;
    attempt->assignment = wire_decode_own(&attempt->arena, packed, size);
    attempt->job = value_get(attempt->assignment, "job");
    attempt->entry = value_get_str(attempt->assignment, "entry");
    attempt->token = value_get_str(attempt->assignment, "token");
    attempt->fetch = (struct fetch){node->settings->prefix, attempt->entry,
                                    value_get_int(attempt->job, "bytes", 0), 1};
    attempt->due_ms = monotonic_ms() + allowance_ms(attempt);
    ev_init(&attempt->deadline, on_deadline);
    attempt->deadline.data = attempt;
    table_put(&node->attempts, attempt->token, attempt);
    const struct value *fields = value_get(attempt->assignment, "fields");
    value_remove(attempt->assignment, "fields");
    if (fields)
        take_payload(attempt, value_get(value_pairs(&attempt->arena, fields), "job"));
    else
        ask(attempt, NULL);
}

void attempts_receive(struct node *node, const char *packed, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    const struct value *message = wire_decode_own(&arena, packed, size);
    const char *kind = value_get_str(message, "kind"), *token = value_get_str(message, "token");
    struct attempt *known = token ? table_get(&node->attempts, token) : NULL;
    if (known && same(kind, "cancel"))
        interrupt(known);
    else if (token && !known && same(kind, "job"))
        take_on(node, packed, size);
}

void attempts_resume(struct node *node)
{
    table_each(&node->attempts, ask, NULL);
}

static void on_carrier_ready(void *context)
{
    attempts_resume(context);
}

void attempts_init(struct node *node)
{
    node->carrier = (struct carrier){node->loop, node->plan->address, node->settings->lease_ms,
                                     on_carrier_ready, node};
}

static void revoke_one(void *item, void *context)
{
    struct attempt *attempt = item;
    if (attempt->member)
        interrupt(attempt);
    else
        forget(attempt, NULL);
}

void attempts_revoke_all(struct node *node)
{
    table_each(&node->attempts, revoke_one, NULL);
}

static void note_if_young(void *item, void *context)
{
    *(bool *)context |= ((const struct attempt *)item)->due_ms > monotonic_ms();
}

bool attempts_are_worth_waiting_for(const struct node *node)
{
    bool any = false;
    table_each(&node->attempts, note_if_young, &any);
    return any;
}

void attempts_forget_all(struct node *node)
{
    table_each(&node->attempts, forget, NULL);
}
