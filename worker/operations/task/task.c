#include "worker/operations/task/task.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/protocol/event.h"
#include "common/protocol/wire.h"
#include "worker/store/contest.h"
#include "worker/store/history.h"

enum { USUAL_PAGE = 100, LARGEST_PAGE = 1000 };
/* Less than the least is not worth a message to the node. */
enum { GRACE_MS_PER_FILE = 5, LEAST_EXTENSION_MS = 100 };

void task_announce(const struct task *task, struct value *event)
{
    AUTO_BUFFER struct buffer bytes = {0};
    value_set_int(event, "attempt", task->assignment->attempt);
    wire_encode(&bytes, event);
    task->child->node->announce(value_get_str(event, "type"), &bytes);
}

void task_allow_for(const struct task *task, int64_t bytes, int64_t files)
{
    int64_t extra_ms = bytes / MB * GRACE_MS_PER_MB + files * GRACE_MS_PER_FILE;
    if (extra_ms >= LEAST_EXTENSION_MS)
        task->child->node->extend(extra_ms);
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
    value_remove(task->result, "replaced");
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

struct staging task_staging(const struct task *task)
{
    return (struct staging){task->arena, task->child->store, task->job.tenant,
                            task->job.conversation};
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
        !contest_pass_cancellations(conversation, task->job.id, task->job.tenant))
        return false;
    task->draft.state.journal_bytes += conversation->state.journal_bytes - before;
    return true;
}
