/* The operations on a conversation as a whole, and those that describe the pool. */
#include <string.h>

#include "common/io.h"
#include "common/log.h"
#include "worker/operations/handlers.h"
#include "worker/store/ending.h"

int handle_configure(struct task *task)
{
    task->draft.state.disabled = !value_get_bool(task->job.fields, "enabled", true);
    return 0;
}

int handle_end(struct task *task)
{
    value_set_bool(task->draft.chores, "end", true);
    return 0;
}

int handle_capabilities(struct task *task)
{
    const struct settings *settings = &task->desk->post->settings;
    struct value *result = task->result;
    value_set_str(result, "version", SANDPOOL_VERSION);
    value_set(result, "image", value_get(task->desk->image, "id"));
    value_set(result, "languages", value_get(task->desk->image, "languages"));
    value_set(result, "limits", settings_describe(task->arena, settings, "limits."));
    value_set_str(result, "timezone", settings->timezone);
    struct value *names = value_set_new(result, "operations", VALUE_LIST);
    for (const struct operation *op = operations; op->name; op++)
        value_push_str(names, op->name);
    return 0;
}

/* Returns NULL for one that the job may not see, or that has gone meanwhile. */
static struct value *describe_conversation(struct task *task, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CONVERSATION struct conversation stored = CONVERSATION_CLOSED;
    const struct state *state = &stored.state;
    struct fault fault;
    bool is_any = value_get_bool(task->job.fields, "all_tenants", false);
    int verdict = conversation_peek(&stored, &arena, task->desk->store, name, &fault);
    if (verdict == 0 && (!state->tenant || ending_is_due(&stored) ||
                         !(is_any || same(state->tenant, task->job.tenant))))
        return NULL;
    if (verdict < 0 || (state->manifest && conversation_read_manifest(&stored, state->manifest,
                                                                      &stored.manifest, &fault))) {
        LOG_ERROR("store.unreadable", "conversation", name, "message", fault.message);
        return NULL;
    }
    struct value *entry = value_new(task->arena, VALUE_MAP);
    value_set_str(entry, "conversation", name);
    value_set_str(entry, "tenant", state->tenant);
    value_set_int(entry, "size",
                  stored.manifest.file_bytes + state->history_bytes + state->journal_bytes);
    value_set_int(entry, "files", stored.manifest.file_count);
    value_set_int(entry, "revision", state->revision);
    value_set_int(entry, "last_use", conversation_last_use_ms(&stored));
    return entry;
}

int handle_conversations(struct task *task)
{
    const struct value *names = io_names(task->arena, task->desk->store, "conversations");
    if (!names)
        return FAULT_ERRNO(&task->fault, "storage", "cannot list the conversations");
    const char *after = value_get_str(task->job.fields, "after");
    struct value *page = value_set_new(task->result, "conversations", VALUE_LIST);
    bool more = false;
    for (size_t i = 0; i < names->size && !more; i++) {
        const char *name = value_str(value_at(names, i));
        struct value *entry =
            after && strcmp(name, after) <= 0 ? NULL : describe_conversation(task, name);
        more = entry && page->size == task_page_size(task);
        if (entry && !more)
            value_push(page, entry);
    }
    value_set_bool(task->result, "more", more);
    return 0;
}
