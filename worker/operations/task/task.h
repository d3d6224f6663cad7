/* What an operation works with: one attempt's job, conversation, draft and result. */
#pragma once

#include "common/protocol/assignment.h"
#include "common/protocol/job.h"
#include "worker/operations/task/child_context.h"
#include "worker/store/draft.h"
#include "worker/store/reserve.h"
#include "worker/store/staging/staging.h"

/* What an operation still holds when it returns, such as a cell. Both functions may be NULL. */
struct holding {
    void (*before_commit)(void *context);
    void (*after_result)(void *context);
    void *context;
};

struct task {
    struct arena *arena;
    const struct child_context *child;
    const struct limits *limits; /* the tenant's; a run puts in what its job asked for */
    const struct assignment *assignment;
    struct job job;
    struct conversation conversation;
    struct holding holding;

    /* An operation fills these in. The draft is committed if the job is journalled. */
    struct draft draft;
    struct value *result;
    struct value *replay;   /* what running it again would need, or NULL */
    bool is_private;        /* it was given one of the user's own skills */
    int64_t run_us, cpu_us; /* what its cell has spent, whatever becomes of the result */
    struct fault fault;

    /* These are the attempt's own. */
    bool erases_replies, is_revoked, is_use;
    int64_t revision_before;
    enum reserve_right right; /* to the room that the store keeps back */
};

/* Publishes an event other than the result. */
void task_announce(const struct task *task, struct value *event);
/* Call it before storing or removing that much, so that the node does not take it for a hang. */
void task_allow_for(const struct task *task, int64_t bytes, int64_t files);
/* The same, for all that the conversation holds. */
void task_allow_for_removal(const struct task *task);
void task_warn(struct task *task, const char *format, ...) PRINTF_LIKE(2);
/* Makes the result that of a cancelled job, and drops what was drafted. */
void task_cancel(struct task *task);
/* Moves the draft past jobs that were cancelled meanwhile, and returns whether it could. */
bool task_pass_cancellations(struct task *task);

/* The job's `revision`, or the current one. Returns NULL with the task's fault. */
const struct manifest *task_manifest(struct task *task);
/* Where the job's tenant stages uploads for its conversation. */
struct staging task_staging(const struct task *task);
/* The job's `limit`, within bounds. */
size_t task_page_size(const struct task *task);
/* Copies a conversation's `ttl_s` and `metadata`, if it has them, into a result or a row of one. */
void task_describe_settings(struct value *map, const struct conversation_state *state);
/* Warns if an erasure of these contents, or of all if NULL, leaves copies in other conversations.
 */
int task_warn_of_copies(struct task *task, const struct value *hashes);
