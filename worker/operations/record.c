#include "worker/operations/record.h"

#include "common/protocol/event.h"
#include "worker/store/erase.h"
#include "worker/store/journal.h"

/* These belong to one sending of a job, not to its outcome. */
static const char *const envelope[] = {"v", "type", "id", "tenant", "explain", "trace"};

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
static void record_fields(const struct task *task, struct value *entry)
{
    const struct value *fields = task->job.fields;
    struct value *kept = value_set_new(entry, "job", VALUE_MAP);
    struct value *left_out = value_set_new(entry, "left_out", VALUE_LIST);
    for (size_t i = 0; i < value_count(fields); i++) {
        const char *name = value_key_at(fields, i);
        struct value *field = value_at(fields, i);
        if (same(name, "text") || field->size > (size_t)(task->limits->write_mb * MB))
            value_push_str(left_out, name);
        else
            value_set(kept, name, same(name, "files") ? paths_of(task->arena, field) : field);
    }
}

struct value *record_entry(const struct task *task)
{
    char fingerprint[DIGEST_SIZE];
    job_fingerprint(&task->job, fingerprint);
    struct value *entry = value_new(task->arena, VALUE_MAP);
    value_set_str(entry, "id", task->job.id);
    value_set_str(entry, "op", task->job.op->name);
    value_set_str(entry, "fingerprint", fingerprint);
    value_set(entry, "sending", value_get(task->assignment, "entry"));
    /* This entry outlasts the erasure that it orders. */
    value_set_str(entry, "explain", task->erases_replies ? NULL : task->job.explain);
    record_fields(task, entry);
    value_set(entry, "replay", task->replay);
    struct value *result = value_set(entry, "result", copy_of(task->arena, task->result));
    for (size_t i = 0; i < COUNT_OF(envelope); i++)
        value_remove(result, envelope[i]);
    return entry;
}

static bool is_same_sending(const struct task *task, const struct value *entry)
{
    return same(value_get_str(entry, "sending"), value_get_str(task->assignment, "entry"));
}

static int recall_ended(struct task *task)
{
    struct value *end;
    if (erase_recall(&task->conversation, task->job.id, &end, &task->fault) < 0)
        return -1;
    if (!end)
        return 0;
    if (same(value_get_str(end, "id"), task->job.id) && same(task->job.op->name, "end"))
        value_set_int(task->result, "revision", 0);
    else
        event_set_error(task->result, "expired",
                        "a job with this id was done before the conversation was ended, and its "
                        "result is erased; use a new id");
    task->erases_replies = is_same_sending(task, end);
    if (!task->erases_replies)
        value_set_bool(task->result, "duplicate", true);
    return 1;
}

int record_recall(struct task *task)
{
    struct value *entry;
    if (journal_find(&task->conversation, task->job.id, &entry, &task->fault) < 0)
        return -1;
    if (!entry)
        return recall_ended(task);
    char fingerprint[DIGEST_SIZE];
    job_fingerprint(&task->job, fingerprint);
    if (!same(value_get_str(entry, "fingerprint"), fingerprint))
        return FAULT(&task->fault, "id_conflict",
                     "the id \"%s\" was already used for a different %s job; use a new id",
                     task->job.id, value_get_str(entry, "op"));
    value_merge(task->result, value_get(entry, "result"));
    /* A second attempt at the same sending is the sender's first answer. */
    if (!is_same_sending(task, entry))
        value_set_bool(task->result, "duplicate", true);
    return 1;
}
