#include "worker/operations/idleness.h"

#include "common/base/log.h"
#include "worker/store/contest.h"
#include "worker/store/erase.h"
#include "worker/store/last_use.h"

/* Beyond a program's own time, for the files. It also covers the wait for another attempt. */
enum { SPARE_MS = 10 * 60 * 1000 };

int idleness_end_if_lapsed(struct task *task)
{
    struct conversation *conversation = &task->conversation;
    const struct assignment *assignment = task->assignment;
    /* These may have committed already, or be served beside a job that is under way. */
    if (assignment->settle || assignment->cancelled || assignment->job.expired ||
        same(conversation->last.sending, assignment->entry))
        return 0;
    /* An earlier attempt may have got half-way through what follows. */
    if (!*conversation->life && job_is_journalled(&task->job))
        return erase_leftovers(conversation, &task->fault);
    int lapsed = last_use_has_lapsed(conversation, assignment->queue_ms, &task->fault);
    if (lapsed <= 0)
        return lapsed;
    task->right = RESERVE_END;
    reserve_spend(conversation->store, task->right, false);
    task_allow_for_removal(task);
    if (contest_end(conversation, &task->fault) < 0)
        return -1;
    if (!*conversation->life)
        LOG_INFO("conversation.expired", "conversation", conversation->name);
    return 0;
}

int idleness_begin_use(struct task *task)
{
    const struct conversation *conversation = &task->conversation;
    const struct job *job = &task->job;
    bool journalled = job_is_journalled(job);
    task->is_use = journalled || (!job->batch && job_takes_turn(job));
    if (!task->is_use)
        return 0;
    int64_t longest_ms = max_of(task->limits->timeout_ms, task->limits->max_timeout_ms) + SPARE_MS;
    int verdict = conversation->state.ttl_s
                      ? last_use_extend(conversation, longest_ms, &task->fault)
                      : last_use_note(conversation, &task->fault);
    /* A store that cannot be written can still be read. */
    return journalled ? verdict : 0;
}

/* If this fails, the conversation only lives a little longer. */
void idleness_end_use(struct task *task)
{
    struct fault fault;
    bool has_ttl = task->conversation.state.ttl_s || same(task->job.op->name, "configure");
    if (task->is_use && has_ttl && !task->is_revoked &&
        last_use_note(&task->conversation, &fault) < 0)
        LOG_ERROR("store.untidy", JOB_LOG_FIELDS(&task->job), "message", fault.message);
}
