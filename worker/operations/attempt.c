#include "worker/operations/attempt.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/protocol/event.h"
#include "common/protocol/wire.h"
#include "worker/operations/commit.h"
#include "worker/operations/handlers.h"
#include "worker/operations/idleness.h"
#include "worker/operations/record.h"
#include "worker/operations/uploads.h"
#include "worker/operations/usage.h"
#include "worker/store/chores.h"
#include "worker/store/contest.h"
#include "worker/store/erase.h"

enum { UNSETTLED_PAUSE_S = 1 };

static bool owns_last_entry(const struct task *task)
{
    return same(task->conversation.last.id, task->job.id);
}

/* Whether the journal's answer for the job holds, although the last entry's chores are not done. */
static bool is_answered_regardless(struct task *task)
{
    const struct conversation *conversation = &task->conversation;
    struct entry entry;
    struct fault fault;
    return job_is_journalled(&task->job) && !erase_is_due(conversation) &&
           !(owns_last_entry(task) && chores_are_promised(conversation)) &&
           journal_find(conversation, task->job.id, &entry, &fault) > 0 &&
           journal_make_durable(conversation, &fault) == 0;
}

/* Finishes what the last commit left undone. A read is served even if that cannot be done now. */
static int catch_up(struct task *task)
{
    bool only_looks =
        task->assignment->job.expired && !owns_last_entry(task) && !task->assignment->cancelled;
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
    if (task->assignment->settle || erase_is_due(&task->conversation))
        return RESERVE_END;
    return handlers_right(handler, task);
}

static enum attempt_outcome open_conversation(struct task *task, const struct handler *handler)
{
    struct conversation *conversation = &task->conversation;
    const char *mark = task->assignment->settle;
    if (conversation_open(conversation, task->arena, task->child->store, task->job.conversation,
                          &task->fault) < 0)
        return mark ? ATTEMPT_UNSETTLED : ATTEMPT_FAILED;
    task->right = right_of(task, handler);
    reserve_spend(conversation->store, task->right, false);
    bool has_committed = job_is_journalled(&task->job) && owns_last_entry(task);
    if (catch_up(task) < 0 || (mark && contest_settle(conversation, mark, &task->fault) < 0))
        return mark || has_committed ? ATTEMPT_UNSETTLED : ATTEMPT_FAILED;
    if (idleness_end_if_lapsed(task) < 0)
        return ATTEMPT_FAILED;
    const char *owner = conversation->state.tenant;
    if (owner && !same(owner, task->job.tenant)) {
        fault_format(&task->fault, "forbidden", "the conversation belongs to another tenant");
        return ATTEMPT_FAILED;
    }
    task->revision_before = conversation->state.revision;
    value_set_int(task->result, "revision", task->revision_before);
    return ATTEMPT_ANSWERED;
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
    if (task->assignment->cancelled) {
        task_cancel(task);
        return 0;
    }
    if (task->assignment->job.expired) {
        value_set_new(task->result, "revision", VALUE_NIL);
        if (job->max_wait_ms != JOB_NO_WAIT_LIMIT && task->assignment->queue_ms >= job->max_wait_ms)
            return FAULT(&task->fault, "expired", JOB_EXPIRED_FORMAT, job->max_wait_ms);
        return FAULT(&task->fault, "expired",
                     "the job did not start within the max_wait_ms of an earlier sending");
    }
    if (task->assignment->job.give_up)
        return FAULT(&task->fault, "worker_lost",
                     "the job's worker was lost on each attempt; nothing changed");
    if (journalled && check_room(task, handler) < 0)
        return -1;
    if (idleness_begin_use(task) < 0)
        return -1;
    if (handler->frees_space)
        task_allow_for_removal(task);
    int verdict = handler->perform(task);
    if (task->holding.before_commit)
        task->holding.before_commit(task->holding.context);
    return verdict;
}

static enum attempt_outcome serve_job(struct task *task)
{
    const struct handler *handler = handlers_find(task->job.op->name);
    enum attempt_outcome outcome =
        handler->pool_wide ? ATTEMPT_ANSWERED : open_conversation(task, handler);
    bool journalled = job_is_journalled(&task->job);
    int recalled = outcome == ATTEMPT_ANSWERED && journalled ? record_recall(task) : 0;
    if (recalled < 0)
        outcome =
            task->fault.error && task->assignment->settle ? ATTEMPT_UNSETTLED : ATTEMPT_FAILED;
    if (outcome == ATTEMPT_FAILED && journalled && same(task->fault.code, "storage"))
        fault_append(&task->fault, "; " JOB_UNKNOWN_ADVICE);
    if (outcome != ATTEMPT_ANSWERED || recalled)
        return outcome;
    outcome = operate(task, handler) < 0 ? ATTEMPT_FAILED
              : journalled               ? commit_task(task)
                                         : ATTEMPT_ANSWERED;
    if (outcome == ATTEMPT_FAILED)
        commit_nothing(task);
    if (outcome != ATTEMPT_UNSETTLED)
        idleness_end_use(task);
    return outcome;
}

static void answer(const struct task *task)
{
    AUTO_BUFFER struct buffer event = {0};
    wire_encode(&event, task->result);
    struct outcome_summary summary = outcome_summary_of(task->result);
    summary.erase_replies = task->erases_replies;
    summary.usage = usage_of(task);
    task->child->node->answer(&summary, &event);
}

static void fail(struct task *task)
{
    const struct fault *fault = &task->fault;
    bool own_fault = same(fault_status(fault->code), "internal_error");
    if (own_fault)
        LOG_ERROR("job.failed", JOB_LOG_FIELDS(&task->job), "message", fault->message);
    bool has_attempts_left = task->assignment->attempt < task->child->settings->max_attempts &&
                             !task->assignment->job.give_up;
    if (own_fault && has_attempts_left) {
        task->child->node->release(fault->message);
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

static int decode(struct task *task, const void *payload, size_t size)
{
    /* The scheduler has admitted it, perhaps under another limit. */
    int verdict = job_decode(&task->job, task->arena, payload, size, JOB_ANY_SIZE, &task->fault);
    task->job.explain = task->assignment->job.explain;
    task->result = event_new_result(task->arena, &task->job);
    return verdict;
}

void attempt_perform(const struct child_context *child, struct arena *arena,
                     const struct assignment *assignment, const struct limits *limits,
                     const void *payload, size_t size)
{
    struct task task = {
        .arena = arena,
        .child = child,
        .limits = limits,
        .assignment = assignment,
        .conversation = CONVERSATION_CLOSED,
    };
    enum attempt_outcome outcome =
        decode(&task, payload, size) < 0 ? ATTEMPT_FAILED : serve_job(&task);
    draft_discard(&task.draft);
    if (outcome == ATTEMPT_ANSWERED && job_is_journalled(&task.job))
        uploads_release(&task);
    if (outcome != ATTEMPT_ANSWERED && reserve_would_help(&task.fault))
        reserve_spend(child->store, task.right, true);
    else if (task.right)
        reserve_refill(child->store);
    if (outcome == ATTEMPT_ANSWERED) {
        answer(&task);
    } else if (outcome == ATTEMPT_FAILED) {
        fail(&task);
    } else {
        /* It comes straight back, as often as it takes, so a store that is down must not spin. */
        LOG_ERROR("job.unsettled", JOB_LOG_FIELDS(&task.job), "message", task.fault.message);
        sleep(assignment->settle ? UNSETTLED_PAUSE_S : 0);
        child->node->release(task.fault.message);
    }
    if (task.holding.after_result)
        task.holding.after_result(task.holding.context);
    conversation_close(&task.conversation);
}
