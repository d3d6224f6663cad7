/* The operations on a workspace's past: `history`, `restore`, `forget`, and `delete`. */
#include "common/protocol/path.h"
#include "common/protocol/wire.h"
#include "worker/operations/long_lists.h"
#include "worker/operations/record.h"
#include "worker/operations/task/drafted_files.h"
#include "worker/operations/task/handle.h"
#include "worker/operations/task/mounted_skills.h"
#include "worker/store/purge_plan.h"

enum { PAGE_BYTES = 4 * 1024 * 1024, LONGEST_USUAL_LIST = 2000, NAMED_SURVIVORS = 20 };

/* Returns NULL with the task's fault. */
static struct value *describe_entry(struct task *task, struct entry *entry)
{
    int64_t most =
        value_get_bool(task->job.fields, "whole", false) ? INT64_MAX : LONGEST_USUAL_LIST;
    struct value *still_short = long_lists_restore(entry, &task->conversation, most, &task->fault);
    if (!still_short)
        return NULL;
    struct value *shown = value_new(task->arena, VALUE_MAP);
    value_set_int(shown, "entry", entry->number);
    value_set_str(shown, "id", entry->id);
    value_set_str(shown, "op", entry->op);
    value_set_str(shown, "user", entry->user);
    value_set_int(shown, "time", entry->time_ms);
    value_set_str(shown, "explain", entry->explain);
    value_set(shown, "job", entry->job);
    value_set(shown, "left_out", entry->left_out);
    value_set(shown, "result", entry->result);
    value_set(shown, "replay", entry->replay);
    value_set(shown, "abridged", still_short->size ? still_short : NULL);
    value_set_int(shown, "revision", entry->state.revision);
    value_set(shown, "status", value_get(entry->result, "status"));
    return shown;
}

/* Leaves of a run what it did to the workspace. Its code and output may quote the user's skills. */
static void withhold(struct arena *arena, struct entry *entry)
{
    static const char *const shared[] = {"status", "error", "revision", "files"};
    const struct value *job = entry->job, *result = entry->result;
    entry->explain = NULL;
    entry->replay = NULL;
    entry->job = value_new(arena, VALUE_MAP);
    entry->left_out = value_new(arena, VALUE_LIST);
    for (size_t i = 0; i < value_count(job); i++)
        value_push_str(entry->left_out, value_key_at(job, i));
    entry->result = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        value_set(entry->result, shared[i], value_get(result, shared[i]));
    value_set_new(entry->result, "warnings", VALUE_LIST);
}

static void describe_contexts(struct value *result, const struct manifest *manifest)
{
    if (!manifest->context_count)
        return;
    struct value *sizes = value_set_new(result, "contexts", VALUE_LIST);
    for (size_t i = 0; i < manifest->context_count; i++) {
        struct value *row = value_push(sizes, value_new(result->arena, VALUE_MAP));
        value_set_str(row, "name", manifest->contexts[i]->path);
        value_set_int(row, "size", manifest->contexts[i]->size);
    }
}

int handle_history(struct task *task)
{
    const struct conversation *conversation = &task->conversation;
    struct value *history = value_set_new(task->result, "history", VALUE_LIST);
    int64_t number = value_get_int(task->job.fields, "after", 0);
    AUTO_BUFFER struct buffer encoded = {0};
    while (number < conversation->head && history->size < task_page_size(task) &&
           encoded.size < PAGE_BYTES) {
        struct entry entry;
        if (conversation_read_entry(conversation, task->arena, ++number, &entry, &task->fault) < 0)
            return -1;
        bool is_anothers = entry.is_private && !record_is_users(task, &entry);
        if (!entry.id || (is_anothers && !same(entry.op, "run")))
            continue;
        if (is_anothers)
            withhold(task->arena, &entry);
        struct value *shown = describe_entry(task, &entry);
        if (!shown)
            return -1;
        wire_encode(&encoded, value_push(history, shown));
    }
    const struct conversation_state *state = &conversation->state;
    value_set_bool(task->result, "more", number < conversation->head);
    value_set_int(task->result, "oldest_revision", min_of(state->oldest, state->revision));
    value_set_bool(task->result, "enabled", !state->disabled);
    task_describe_settings(task->result, state);
    describe_contexts(task->result, &conversation->manifest);
    return value_set(task->result, "skills", mounted_skills_provide(task, NULL, NULL)) ? 0 : -1;
}

int handle_restore(struct task *task)
{
    const struct manifest *then = task_manifest(task);
    if (!then || draft_restore(&task->draft, then, &task->fault) < 0)
        return -1;
    drafted_files_report(task);
    return 0;
}

int handle_forget(struct task *task)
{
    const struct manifest *stored = &task->conversation.manifest;
    const char *name = value_get_str(task->job.fields, "context");
    struct value *forgotten = value_set_new(task->result, "forgotten", VALUE_LIST);
    for (size_t i = 0; i < stored->context_count; i++)
        if (!name || same(name, stored->contexts[i]->path))
            value_push_str(forgotten, stored->contexts[i]->path);
    if (name)
        manifest_set_context(&task->draft.manifest, name, NULL);
    else
        manifest_set_contexts(&task->draft.manifest, NULL, 0);
    return 0;
}

static void warn_of_each(struct task *task, const struct value *paths, const char *why)
{
    for (size_t i = 0; i < paths->size && i < NAMED_SURVIVORS; i++)
        task_warn(task, "\"%s\" %s", value_str(value_at(paths, i)), why);
    if (paths->size > NAMED_SURVIVORS)
        task_warn(task, "the same holds for %zu more files", paths->size - NAMED_SURVIVORS);
}

static int64_t purge(struct task *task, const char *path)
{
    struct value *paths = value_new(task->arena, VALUE_LIST);
    struct purge_survivors survivors;
    value_push_str(paths, path);
    int64_t versions =
        purge_plan(&task->draft, &(struct purge_request){paths}, &survivors, &task->fault);
    if (versions > 0) {
        warn_of_each(task, survivors.copies,
                     "has the same content and stays in the workspace; purge it too to erase that");
        warn_of_each(task, survivors.suspects,
                     "has versions in the history that may be the purged file under an earlier "
                     "name; they stay unless you purge that path too");
        if (survivors.takes_variables)
            task_warn(task, "the variables of every context were erased too, in every revision, "
                            "because they may have held the file's content");
        if (task_warn_of_copies(task, task->draft.chores.purge->hashes) < 0)
            return -1;
    }
    return versions;
}

/* The file may be one whose upload was never finished, and parts do not say which they belong to.
 */
static int refuse_purge(struct task *task, const char *path)
{
    struct staging staging = task_staging(task);
    int dropped = staging_erase(&staging, false, &task->fault);
    if (dropped < 0)
        return -1;
    manifest_refuse_absent(&task->draft.manifest, path, &task->fault);
    if (dropped)
        fault_append(&task->fault, "; the conversation's unfinished uploads were erased");
    return -1;
}

int handle_delete(struct task *task)
{
    struct manifest *manifest = &task->draft.manifest;
    const char *path = manifest_spell(manifest, value_get_str(task->job.fields, "path"));
    int64_t found = manifest_get(manifest, path) != NULL;
    manifest_remove_tree(manifest, path);
    bool purges = value_get_bool(task->job.fields, "purge", false);
    if (purges && (found = purge(task, path)) < 0)
        return -1;
    if (!found)
        return purges ? refuse_purge(task, path)
                      : manifest_refuse_absent(manifest, path, &task->fault);
    drafted_files_report(task);
    return 0;
}
