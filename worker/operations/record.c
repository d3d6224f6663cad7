#include "worker/operations/record.h"

#include <inttypes.h>

#include "common/protocol/event.h"
#include "worker/operations/long_lists.h"
#include "worker/store/erase.h"
#include "worker/store/journal.h"

/* These belong to one sending of a job, not to its outcome. */
static const char *const envelope[] = {"v", "type", "id", "tenant", "user", "explain", "trace"};

static struct value *copy_of(struct arena *arena, const struct value *map)
{
    struct value *copy = value_new(arena, VALUE_MAP);
    value_merge(copy, map);
    return copy;
}

static struct value *paths_of(struct arena *arena, const struct value *files)
{
    struct value *paths = value_new(arena, VALUE_LIST);
    for (size_t i = 0; i < value_count(files); i++)
        value_set(value_push(paths, value_new(arena, VALUE_MAP)), "path",
                  value_get(value_at(files, i), "path"));
    return paths;
}

/* File bodies are in the blobs. Other fields are kept unless they are very large. */
static void record_fields(const struct task *task, struct entry *entry)
{
    const struct value *fields = task->job.fields;
    struct value *kept = entry->job = value_new(task->arena, VALUE_MAP);
    struct value *left_out = entry->left_out = value_new(task->arena, VALUE_LIST);
    bool has_bodies = !same(entry->op, "copy");
    for (size_t i = 0; i < value_count(fields); i++) {
        const char *name = value_key_at(fields, i);
        struct value *field = value_at(fields, i);
        if (same(name, "text") || field->size > (size_t)(task->limits->write_mb * MB))
            value_push_str(left_out, name);
        else
            value_set(kept, name,
                      has_bodies && same(name, "files") ? paths_of(task->arena, field) : field);
    }
}

/* By its name, because a job that is cancelled is recorded without reaching its handler. */
static bool is_private(const struct task *task)
{
    return task->is_private || (task->job.user && starts_with(task->job.op->name, "skill_"));
}

struct entry record_entry(const struct task *task)
{
    char *fingerprint = arena_alloc(task->arena, DIGEST_SIZE);
    job_fingerprint(&task->job, fingerprint);
    struct entry entry = {
        .op = task->job.op->name,
        .id = task->job.id,
        .fingerprint = fingerprint,
        .sending = task->assignment->entry,
        /* This entry outlasts the erasure that it orders. */
        .explain = task->erases_replies ? NULL : task->job.explain,
        .user = task->erases_replies ? NULL : task->job.user,
        .is_private = is_private(task),
        .replay = task->replay ? copy_of(task->arena, task->replay) : NULL,
        .result = copy_of(task->arena, task->result),
    };
    record_fields(task, &entry);
    for (size_t i = 0; i < COUNT_OF(envelope); i++)
        value_remove(entry.result, envelope[i]);
    if (same(entry.op, "run") || same(entry.op, "copy") || same(entry.op, "move"))
        long_lists_abridge(&entry, task->conversation.state.revision, &task->conversation.manifest,
                           &task->draft.manifest);
    return entry;
}

static bool is_same_sending(const struct task *task, const struct entry *entry)
{
    return same(entry->sending, task->assignment->entry);
}

static int recall_ended(struct task *task)
{
    struct entry end;
    int found = erase_recall(&task->conversation, task->job.id, &end, &task->fault);
    if (found <= 0)
        return found;
    if (same(end.id, task->job.id) && same(task->job.op->name, "end"))
        value_merge(task->result, end.result);
    else
        event_set_error(task->result, "expired",
                        "a job with this id was done before the conversation was ended, and its "
                        "result is erased; use a new id");
    task->erases_replies = is_same_sending(task, &end);
    if (!task->erases_replies)
        value_set_bool(task->result, "duplicate", true);
    return 1;
}

bool record_is_users(const struct task *task, const struct entry *entry)
{
    return entry->user ? same(entry->user, task->job.user) : !task->job.user;
}

static int recall_result(struct task *task, struct entry *entry)
{
    entry->replay = NULL;
    const struct value *still_short =
        long_lists_restore(entry, &task->conversation, INT64_MAX, &task->fault);
    if (!still_short)
        return -1;
    struct value *warnings = value_get(entry->result, "warnings");
    for (size_t i = 0; value_is(warnings, VALUE_LIST) && i < still_short->size; i++) {
        const char *name = value_key_at(still_short, i);
        value_push_str(warnings,
                       arena_printf(task->arena,
                                    "%s had %" PRId64 " items when the job was done, of which only "
                                    "the first %zu are still known",
                                    name, value_int(value_at(still_short, i), 0),
                                    value_count(value_get(entry->result, name))));
    }
    value_merge(task->result, entry->result);
    return 0;
}

int record_recall(struct task *task)
{
    struct entry entry;
    int found = journal_find(&task->conversation, task->job.id, &entry, &task->fault);
    if (found <= 0)
        return found < 0 ? -1 : recall_ended(task);
    char fingerprint[DIGEST_SIZE];
    job_fingerprint(&task->job, fingerprint);
    if (!record_is_users(task, &entry))
        return FAULT(&task->fault, "id_conflict",
                     "the id \"%s\" was already used, and not for this user; use a new id",
                     task->job.id);
    if (!same(entry.fingerprint, fingerprint))
        return FAULT(&task->fault, "id_conflict",
                     "the id \"%s\" was already used for a different %s job; use a new id",
                     task->job.id, entry.op);
    if (recall_result(task, &entry) < 0)
        return -1;
    /* A second attempt at the same sending is the sender's first answer. */
    if (!is_same_sending(task, &entry))
        value_set_bool(task->result, "duplicate", true);
    return 1;
}
