#include "worker/operations/commit.h"

#include "common/base/log.h"
#include "worker/operations/record.h"
#include "worker/store/chores.h"
#include "worker/store/contest.h"
#include "worker/store/garbage.h"

/* A job that is cancelled or overdue may be served out of turn, beside the conversation's job that
 * is under way. */
static bool is_withdrawn(const struct task *task)
{
    return task->assignment->cancelled || task->assignment->job.expired;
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

/* Syncs the draft while Redis is asked. Returns -1 with a fault if it is not durable. */
static int ask_leave(struct task *task, enum commit_leave *leave)
{
    const struct node_calls *node = task->child->node;
    node->ask_leave(conversation_next_mark(&task->conversation), is_cancelled(task));
    int verdict = draft_sync(&task->draft, &task->fault);
    *leave = node->await_leave();
    return verdict;
}

/* Each new number that the entry has to take needs leave of its own. */
static enum journal_outcome add_entry(struct task *task, enum commit_leave leave)
{
    while (leave == LEAVE_GRANTED) {
        enum journal_outcome outcome = draft_commit(&task->draft, &task->fault);
        if (outcome != JOURNAL_TAKEN || !task_pass_cancellations(task))
            return outcome;
        if (draft_restage(&task->draft, &task->fault) < 0 || ask_leave(task, &leave) < 0)
            return JOURNAL_REFUSED;
    }
    task->is_revoked = true;
    fault_format(&task->fault, "worker_lost", "the attempt was revoked");
    return JOURNAL_REFUSED;
}

static int stage(struct task *task)
{
    struct draft *draft = &task->draft;
    int garbage = has_garbage(task, &task->fault);
    if (garbage < 0)
        return -1;
    draft->chores.collect = garbage;
    draft->state.tenant = task->job.tenant;
    task->erases_replies = draft->chores.end;
    value_set_int(task->result, "revision", task->erases_replies ? 0 : draft_revision(draft));
    struct entry entry = record_entry(task);
    return draft_stage(draft, &entry, &task->fault);
}

/* The node is asked only once all is written, so that next to nothing can fail after it agrees. */
enum attempt_outcome commit_task(struct task *task)
{
    enum commit_leave leave = LEAVE_GRANTED;
    if (stage(task) < 0 || ask_leave(task, &leave) < 0) {
        task->is_revoked = leave == LEAVE_REVOKED;
        return ATTEMPT_FAILED;
    }
    if (leave == LEAVE_CANCELLED) {
        task_cancel(task);
        return commit_task(task);
    }
    enum journal_outcome outcome = add_entry(task, leave);
    if (outcome != JOURNAL_ADDED)
        return outcome == JOURNAL_REFUSED ? ATTEMPT_FAILED : ATTEMPT_UNSETTLED;
    bool promised = chores_are_promised(&task->conversation);
    if (chores_follow(&task->conversation, &task->fault) == 0)
        return ATTEMPT_ANSWERED;
    if (promised)
        return ATTEMPT_UNSETTLED;
    /* The job is done all the same. The conversation's next job tries again. */
    LOG_ERROR("store.untidy", JOB_LOG_FIELDS(&task->job), "message", task->fault.message);
    return ATTEMPT_ANSWERED;
}

/* A failure here cannot change the answer, and the sweep tries again. */
void commit_nothing(struct task *task)
{
    struct fault fault;
    /* An attempt that was revoked has lost its turn. */
    if (task->is_revoked)
        return;
    draft_discard(&task->draft);
    int garbage = has_garbage(task, &fault);
    if (garbage > 0) {
        task->right = task->right > RESERVE_PURGE ? task->right : RESERVE_PURGE;
        reserve_spend(task->child->store, task->right, false);
    }
    if (garbage < 0 || (garbage && contest_collect(&task->conversation, &fault) < 0))
        LOG_ERROR("store.untidy", JOB_LOG_FIELDS(&task->job), "message", fault.message);
}
