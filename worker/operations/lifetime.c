/* The operations on a conversation as a whole, and those that describe the pool. */
#include <inttypes.h>
#include <string.h>

#include "common/base/log.h"
#include "worker/operations/task/handle.h"
#include "worker/runtimes/image.h"
#include "worker/store/erase.h"
#include "worker/store/last_use.h"
#include "worker/store/tenants.h"

enum { READ_TRIES = 3, HOUR_S = 3600 };

int handle_configure(struct task *task)
{
    const struct value *fields = task->job.fields;
    struct conversation_state *state = &task->draft.state;
    struct value *metadata = value_get(fields, "metadata");
    int64_t retention_hours = task->child->settings->retention_hours;
    state->disabled = !value_get_bool(fields, "enabled", !state->disabled);
    state->ttl_s = value_get_int(fields, "ttl_s", state->ttl_s);
    if (metadata)
        state->metadata = metadata->size ? metadata : NULL;
    if (value_get_int(fields, "ttl_s", 0) > retention_hours * HOUR_S)
        task_warn(task,
                  "the conversation is erased sooner than ttl_s says, when it has been idle for "
                  "%" PRId64 " hours (retention_hours)",
                  retention_hours);
    value_set_bool(task->result, "enabled", !state->disabled);
    task_describe_settings(task->result, state);
    return 0;
}

int handle_end(struct task *task)
{
    task->draft.chores.end = true;
    return task_warn_of_copies(task, NULL);
}

int handle_capabilities(struct task *task)
{
    const struct settings *settings = task->child->settings;
    struct value *result = task->result;
    value_set_str(result, "version", SANDPOOL_VERSION);
    image_report(task->child->image, result);
    value_set(result, "limits", limits_describe(task->arena, task->limits));
    value_set_bool(result, "hides_files",
                   task->limits->visible_files < task->limits->workspace_files ||
                       task->limits->visible_mb < task->limits->workspace_mb);
    value_set_str(result, "isolation", settings->isolation);
    value_set_str(result, "timezone", settings->timezone);
    struct value *names = value_set_new(result, "operations", VALUE_LIST);
    for (const struct operation *op = operations; op->name; op++)
        value_push_str(names, op->name);
    return 0;
}

/* Adds a row, unless the job may not see the conversation or it has gone. */
static int describe_conversation(struct task *task, const char *name, const char *tenant,
                                 struct value *page)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CONVERSATION struct conversation stored = CONVERSATION_CLOSED;
    const struct conversation_state *state = &stored.state;
    struct fault *fault = &task->fault;
    if (conversation_peek(&stored, &arena, task->child->store, name, fault) < 0)
        return -1;
    if (!state->tenant || erase_is_due(&stored) || (tenant && !same(state->tenant, tenant)))
        return 0;
    int lapsed = last_use_has_lapsed(&stored, 0, fault);
    if (lapsed)
        return lapsed < 0 ? -1 : 0;
    int64_t used_ms = last_use_ms(&stored, fault);
    if (used_ms < 0 || (state->manifest && conversation_read_manifest(&stored, state->manifest,
                                                                      &stored.manifest, fault)))
        return -1;
    struct value *row = value_push(page, value_new(task->arena, VALUE_MAP));
    value_set_str(row, "conversation", name);
    value_set_str(row, "tenant", state->tenant);
    value_set_int(row, "size",
                  stored.manifest.file_bytes + stored.manifest.context_bytes +
                      state->history_bytes + state->journal_bytes);
    value_set_int(row, "files", stored.manifest.file_count);
    value_set_int(row, "revision", state->revision);
    value_set_int(row, "last_use", used_ms);
    task_describe_settings(row, state);
    return 0;
}

/*
 * A conversation that is being ended or pruned looks damaged for a moment. One that stays so must
 * not make all the others impossible to list. Returns 1 for such a one.
 */
static int list_conversation(struct task *task, const char *name, const char *tenant,
                             struct value *page)
{
    for (int tries = 0; tries < READ_TRIES; tries++) {
        if (describe_conversation(task, name, tenant, page) == 0)
            return 0;
        if (!conversation_is_damaged(&task->fault))
            return -1;
    }
    LOG_ERROR("store.unreadable", "conversation", name, "message", task->fault.message);
    return 1;
}

int handle_conversations(struct task *task)
{
    const struct value *fields = task->job.fields;
    const char *tenant = value_get_bool(fields, "all_tenants", false) ? NULL : task->job.tenant;
    const struct value *names =
        tenants_candidates(task->arena, task->child->store, tenant, &task->fault);
    if (!names)
        return -1;
    const char *after = value_get_str(fields, "after");
    struct value *page = value_set_new(task->result, "conversations", VALUE_LIST);
    size_t most = task_page_size(task);
    int damaged = 0;
    for (size_t i = 0; i < names->size && page->size <= most; i++) {
        const char *name = value_str(value_at(names, i));
        int verdict =
            after && strcmp(name, after) <= 0 ? 0 : list_conversation(task, name, tenant, page);
        if (verdict < 0)
            return -1;
        damaged += verdict;
    }
    if (damaged)
        task_warn(task, "%d damaged conversations are left out; the nodes' logs name them",
                  damaged);
    value_set_bool(task->result, "more", page->size > most);
    page->size = (size_t)min_of((int64_t)page->size, (int64_t)most);
    return 0;
}
