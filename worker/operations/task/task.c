#include "worker/operations/task/task.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/protocol/event.h"
#include "common/protocol/wire.h"
#include "worker/operations/handlers.h"
#include "worker/operations/record.h"
#include "worker/store/chores.h"
#include "worker/store/erase.h"
#include "worker/store/garbage.h"
#include "worker/store/history.h"

enum { UNSETTLED_PAUSE_S = 1, USUAL_PAGE = 100, LARGEST_PAGE = 1000 };

enum outcome {
    ANSWERED,
    FAILED,    /* with a fault; nothing changed */
    UNSETTLED, /* with a fault; only a later attempt can tell whether the job is committed */
};

void task_announce(const struct task *task, struct value *event)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    value_set(event, "attempt", value_get(task->assignment, "attempt"));
    wire_encode(&bytes, event);
    struct value *head = link_head(&arena, "event");
    value_set(head, "type", value_get(event, "type"));
    link_send(task->child->link, head, bytes.data, bytes.size);
}

void task_warn(struct task *task, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    value_push_str(task->job.warnings, text);
}

void task_cancel(struct task *task)
{
    static const char *const void_fields[] = {"files", "omitted"};
    draft_discard(&task->draft);
    task->replay = NULL;
    for (size_t i = 0; i < COUNT_OF(void_fields); i++)
        if (value_get(task->result, void_fields[i]))
            value_set_new(task->result, void_fields[i], VALUE_LIST);
    value_remove(task->result, "diff");
    event_set_error(task->result, "cancelled", "the job was cancelled; nothing changed");
}

const struct manifest *task_manifest(struct task *task)
{
    const struct conversation *conversation = &task->conversation;
    int64_t revision = value_get_int(task->job.fields, "revision", conversation->state.revision);
    if (revision == conversation->state.revision)
        return &conversation->manifest;
    struct manifest *manifest = arena_alloc(task->arena, sizeof *manifest);
    manifest_init(manifest, task->arena);
    return history_load(conversation, revision, manifest, &task->fault) < 0 ? NULL : manifest;
}

size_t task_page_size(const struct task *task)
{
    return (size_t)min_of(value_get_int(task->job.fields, "limit", USUAL_PAGE), LARGEST_PAGE);
}

bool task_pass_cancellations(struct task *task)
{
    struct conversation *conversation = &task->conversation;
    int64_t before = conversation->state.journal_bytes;
    if (!job_is_journalled(&task->job) ||
        !chores_pass_cancellations(conversation, task->job.id, task->job.tenant))
        return false;
    task->draft.state.journal_bytes += conversation->state.journal_bytes - before;
    return true;
}

/* The scheduler asks only whether the store has the job: it may not run any more. */
static bool is_marked(const struct task *task, const char *reason)
{
    return value_get_bool(value_get(task->assignment, "job"), reason, false);
}

/* Such a job may be served out of turn, beside the conversation's job that is under way. */
static bool is_withdrawn(const struct task *task)
{
    return value_get_bool(task->assignment, "cancelled", false) || is_marked(task, "expired");
}

/* Returns whether lost attempts have left files that this job may remove, or -1. */
static int has_garbage(struct task *task, struct fault *fault)
{
    if (is_withdrawn(task) || !job_is_journalled(&task->job))
        return 0;
    return garbage_is_flagged(&task->conversation, task->draft.flag, 0, fault);
}

static bool is_cancelled(const struct task *task)
{
    return same(value_get_str(task->result, "status"), "cancelled");
}

/*
 * Syncs the draft while Redis is asked. Returns "go", "cancelled" or "revoked", as
 * common/redis/lua/commit.lua does, or NULL with a fault.
 */
static const char *ask_to_commit(struct task *task)
{
    const struct conversation *conversation = &task->conversation;
    struct value *head = link_head(task->arena, "commit");
    value_set_str(
        head, "mark",
        arena_printf(task->arena, "%s:%" PRId64, conversation->life, conversation->head + 1));
    value_set_bool(head, "records_cancel", is_cancelled(task));
    struct message message;
    link_send(task->child->link, head, NULL, 0);
    bool durable = draft_sync(&task->draft, &task->fault) == 0;
    while (link_receive(task->child->link, task->arena, &message) == 0)
        if (same(message.kind, "verdict"))
            return durable ? value_get_str(message.head, "answer") : NULL;
    return "revoked";
}

/* `answer` is the node's. Each new number that the entry has to take needs leave of its own. */
static enum journal_outcome add_entry(struct task *task, const char *answer)
{
    for (; same(answer, "go"); answer = ask_to_commit(task)) {
        enum journal_outcome outcome = draft_commit(&task->draft, &task->fault);
        if (outcome != JOURNAL_TAKEN || !task_pass_cancellations(task))
            return outcome;
        if (draft_restage(&task->draft, &task->fault) < 0)
            return JOURNAL_REFUSED;
    }
    task->is_revoked = answer;
    if (answer)
        fault_format(&task->fault, "worker_lost", "the attempt was revoked");
    return JOURNAL_REFUSED;
}

/* The node is asked only once all is written, so that next to nothing can fail after it agrees. */
static enum outcome commit(struct task *task)
{
    struct draft *draft = &task->draft;
    draft->state.tenant = task->job.tenant;
    int garbage = has_garbage(task, &task->fault);
    if (garbage < 0)
        return FAILED;
    if (garbage)
        value_set_bool(draft->chores, "collect", true);
    task->erases_replies = value_get(draft->chores, "end");
    value_set_int(task->result, "revision", task->erases_replies ? 0 : draft_revision(draft));
    if (draft_stage(draft, record_entry(task), &task->fault) < 0)
        return FAILED;
    const char *answer = ask_to_commit(task);
    if (same(answer, "cancelled")) {
        task_cancel(task);
        return commit(task);
    }
    enum journal_outcome outcome = add_entry(task, answer);
    if (outcome != JOURNAL_ADDED)
        return outcome == JOURNAL_REFUSED ? FAILED : UNSETTLED;
    bool promised = chores_are_promised(&task->conversation);
    if (chores_follow(&task->conversation, &task->fault) == 0)
        return ANSWERED;
    if (promised)
        return UNSETTLED;
    /* The job is done all the same. The conversation's next job tries again. */
    LOG_ERROR("store.untidy", JOB_LOG_FIELDS(&task->job), "message", task->fault.message);
    return ANSWERED;
}

static bool owns_last_entry(const struct task *task)
{
    return same(value_get_str(task->conversation.last, "id"), task->job.id);
}

/* Whether the journal's answer for the job holds, although the last entry's chores are not done. */
static bool is_answered_regardless(struct task *task)
{
    const struct conversation *conversation = &task->conversation;
    struct value *entry = NULL;
    struct fault fault;
    return job_is_journalled(&task->job) && !erase_is_due(conversation) &&
           !(owns_last_entry(task) && chores_are_promised(conversation)) &&
           journal_find(conversation, task->job.id, &entry, &fault) == 0 && entry &&
           journal_make_durable(conversation, &fault) == 0;
}

/* Finishes what the last commit left undone. A read is served even if that cannot be done now. */
static int catch_up(struct task *task)
{
    bool only_looks = is_marked(task, "expired") && !owns_last_entry(task) &&
                      !value_get_bool(task->assignment, "cancelled", false);
    bool needed =
        (job_is_journalled(&task->job) && !only_looks) || erase_is_due(&task->conversation);
    if (!needed && (only_looks || !job_takes_turn(&task->job)))
        return 0;
    if (chores_finish(&task->conversation, &task->fault) == 0 || !needed)
        return 0;
    return is_answered_regardless(task) ? 0 : -1;
}

/* A job that must be settled holds up its conversation's `end`, and so may spend as much. */
static enum reserve_right right_of(const struct task *task, const struct handler *handler)
{
    if (value_get(task->assignment, "settle") || erase_is_due(&task->conversation))
        return RESERVE_END;
    return handlers_right(handler, task);
}

static enum outcome open_conversation(struct task *task, const struct handler *handler)
{
    struct conversation *conversation = &task->conversation;
    const char *mark = value_get_str(task->assignment, "settle");
    if (conversation_open(conversation, task->arena, task->child->store, task->job.conversation,
                          &task->fault) < 0)
        return mark ? UNSETTLED : FAILED;
    task->right = right_of(task, handler);
    reserve_spend(conversation->store, task->right, false);
    bool has_committed = job_is_journalled(&task->job) && owns_last_entry(task);
    if (catch_up(task) < 0 || (mark && chores_settle(conversation, mark, &task->fault) < 0))
        return mark || has_committed ? UNSETTLED : FAILED;
    const char *owner = conversation->state.tenant;
    if (owner && !same(owner, task->job.tenant)) {
        fault_format(&task->fault, "forbidden", "the conversation belongs to another tenant");
        return FAILED;
    }
    task->revision_before = conversation->state.revision;
    value_set_int(task->result, "revision", task->revision_before);
    return ANSWERED;
}

static int check_room(struct task *task, const struct handler *handler)
{
    if (!handler->frees_space && draft_check_journal(&task->draft, &task->fault) < 0)
        return -1;
    return reserve_check(task->child->store, handlers_right(handler, task), &task->fault);
}

static int operate(struct task *task, const struct handler *handler)
{
    const struct job *job = &task->job;
    bool journalled = job_is_journalled(job);
    if (!handler->pool_wide)
        draft_start(&task->draft, &task->conversation, task->limits);
    if (value_get_bool(task->assignment, "cancelled", false)) {
        task_cancel(task);
        return 0;
    }
    if (is_marked(task, "expired")) {
        value_set_new(task->result, "revision", VALUE_NIL);
        return FAULT(&task->fault, "expired", JOB_EXPIRED_FORMAT, job->max_wait_ms);
    }
    if (is_marked(task, "give_up"))
        return FAULT(&task->fault, "worker_lost",
                     "the job's worker was lost on each attempt; nothing changed");
    if (journalled && check_room(task, handler) < 0)
        return -1;
    /* A store that cannot be written can still be read. */
    if ((journalled || (!job->batch && job_takes_turn(job))) &&
        conversation_touch(&task->conversation, &task->fault) < 0 && journalled)
        return -1;
    int verdict = handler->perform(task);
    if (task->holding.before_commit)
        task->holding.before_commit(task->holding.context);
    return verdict;
}

/* A commit would have done this. It cannot change the answer, and the sweep tries again. */
static void collect_after_failure(struct task *task)
{
    struct fault fault;
    draft_discard(&task->draft);
    int garbage = has_garbage(task, &fault);
    if (garbage > 0) {
        task->right = task->right > RESERVE_PURGE ? task->right : RESERVE_PURGE;
        reserve_spend(task->child->store, task->right, false);
    }
    if (garbage < 0 || (garbage && chores_collect(&task->conversation, &fault) < 0))
        LOG_ERROR("store.untidy", JOB_LOG_FIELDS(&task->job), "message", fault.message);
}

static enum outcome attempt(struct task *task)
{
    const struct handler *handler = handlers_find(task->job.op->name);
    enum outcome outcome = handler->pool_wide ? ANSWERED : open_conversation(task, handler);
    bool journalled = job_is_journalled(&task->job);
    int recalled = outcome == ANSWERED && journalled ? record_recall(task) : 0;
    if (recalled < 0)
        outcome = task->fault.error && value_get(task->assignment, "settle") ? UNSETTLED : FAILED;
    if (outcome == FAILED && journalled && same(task->fault.code, "storage"))
        fault_append(&task->fault, "; " JOB_UNKNOWN_ADVICE);
    if (outcome != ANSWERED || recalled)
        return outcome;
    outcome = operate(task, handler) < 0 ? FAILED : journalled ? commit(task) : ANSWERED;
    /* An attempt that was revoked has lost its turn. */
    if (outcome == FAILED && !task->is_revoked)
        collect_after_failure(task);
    return outcome;
}

static void release(const struct task *task)
{
    struct value *head = link_head(task->arena, "release");
    value_set_str(head, "reason", task->fault.message);
    link_send(task->child->link, head, NULL, 0);
}

static void answer(const struct task *task)
{
    AUTO_BUFFER struct buffer event = {0};
    wire_encode(&event, task->result);
    struct value *head = link_head(task->arena, "result");
    value_set(head, "status", value_get(task->result, "status"));
    value_set(head, "code", value_get(value_get(task->result, "error"), "code"));
    value_set_bool(head, "erase_replies", task->erases_replies);
    value_set(head, "run_ms", value_get(value_get(task->result, "usage"), "run_ms"));
    link_send(task->child->link, head, event.data, event.size);
}

static void fail(struct task *task)
{
    const struct fault *fault = &task->fault;
    bool own_fault = same(fault_status(fault->code), "internal_error");
    if (own_fault)
        LOG_ERROR("job.failed", JOB_LOG_FIELDS(&task->job), "message", fault->message);
    bool has_attempts_left =
        value_get_int(task->assignment, "attempt", 1) < task->child->settings->max_attempts &&
        !is_marked(task, "give_up");
    if (own_fault && has_attempts_left) {
        release(task);
        return;
    }
    struct value *result = event_new_result(task->arena, &task->job);
    if (value_get(task->result, "revision"))
        value_set_int(result, "revision", task->revision_before);
    event_set_error(result, fault->code, fault->message);
    task->result = result;
    task->erases_replies = false;
    answer(task);
}

static int decode(struct task *task, const struct message *message)
{
    /* The scheduler has admitted it, perhaps under another limit. */
    int verdict = job_decode(&task->job, task->arena, message->body, message->size, JOB_ANY_SIZE,
                             &task->fault);
    task->job.explain = value_get_str(value_get(task->assignment, "job"), "explain");
    task->result = event_new_result(task->arena, &task->job);
    return verdict;
}

void task_perform(const struct child_context *child, struct arena *arena,
                  const struct message *message)
{
    struct task task = {
        .arena = arena,
        .child = child,
        .limits = &child->settings->limits,
        .assignment = message->head,
        .conversation = CONVERSATION_CLOSED,
    };
    enum outcome outcome = decode(&task, message) < 0 ? FAILED : attempt(&task);
    draft_discard(&task.draft);
    if (outcome != ANSWERED && reserve_would_help(&task.fault))
        reserve_spend(child->store, task.right, true);
    else if (task.right)
        reserve_refill(child->store);
    if (outcome == ANSWERED) {
        answer(&task);
    } else if (outcome == FAILED) {
        fail(&task);
    } else {
        /* It comes straight back, as often as it takes, so a store that is down must not spin. */
        LOG_ERROR("job.unsettled", JOB_LOG_FIELDS(&task.job), "message", task.fault.message);
        sleep(value_get(task.assignment, "settle") ? UNSETTLED_PAUSE_S : 0);
        release(&task);
    }
    if (task.holding.after_result)
        task.holding.after_result(task.holding.context);
    conversation_close(&task.conversation);
}
