#include "worker/operations/task/task.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/protocol/event.h"
#include "common/protocol/wire.h"
#include "worker/store/contest.h"
#include "worker/store/history.h"
#include "worker/store/sharing.h"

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

void task_allow_for_removal(const struct task *task)
{
    const struct conversation_state *state = &task->conversation.state;
    const struct manifest *files = &task->conversation.manifest;
    task_allow_for(task,
                   files->file_bytes + files->context_bytes + state->history_bytes +
                       state->journal_bytes,
                   files->file_count);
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

int task_warn_of_copies(struct task *task, const struct value *hashes)
{
    int64_t count = sharing_count(&task->conversation, hashes, &task->fault);
    if (count > 0)
        task_warn(task,
                  "%" PRId64 " %s copied to or from another conversation, which may still hold the "
                  "same bytes; erase them there too",
                  count, count == 1 ? "file was" : "files were");
    return count < 0 ? -1 : 0;
}

void task_cancel(struct task *task)
{
    static const char *const void_fields[] = {"files", "omitted", "missing", "forgotten"};
    static const char *const untrue_fields[] = {"diff",    "replaced", "source", "destination",
                                                "created", "enabled",  "ttl_s",  "metadata"};
    draft_discard(&task->draft);
    task->replay = NULL;
    for (size_t i = 0; i < COUNT_OF(void_fields); i++)
        if (value_get(task->result, void_fields[i]))
            value_set_new(task->result, void_fields[i], VALUE_LIST);
    for (size_t i = 0; i < COUNT_OF(untrue_fields); i++)
        value_remove(task->result, untrue_fields[i]);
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

void task_describe_settings(struct value *map, const struct conversation_state *state)
{
    if (state->ttl_s)
        value_set_int(map, "ttl_s", state->ttl_s);
    struct value *notes = state->metadata ? value_set_new(map, "metadata", VALUE_MAP) : NULL;
    for (size_t i = 0; i < value_count(state->metadata); i++) {
        const struct value *note = value_at(state->metadata, i);
        if (value_key_at(state->metadata, i) && value_is(note, VALUE_STR))
            value_add_pair(notes, value_new_str(map->arena, value_key_at(state->metadata, i)),
                           value_new_strn(map->arena, note->bytes, note->size));
    }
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
