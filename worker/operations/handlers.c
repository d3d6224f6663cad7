#include "worker/operations/handlers.h"

#include "worker/operations/task/handle.h"

static enum reserve_right right_of_delete(const struct task *task)
{
    return value_get_bool(task->job.fields, "purge", false) ? RESERVE_PURGE : RESERVE_NONE;
}

static enum reserve_right right_of_removal(const struct task *task)
{
    return RESERVE_PURGE;
}

/* Ending a name that holds nothing only takes room. */
static enum reserve_right right_of_end(const struct task *task)
{
    return task->conversation.state.tenant ? RESERVE_END : RESERVE_PURGE;
}

static const struct handler handlers[] = {
#include "worker/operations/handlers.def"
};

static int handle_unknown(struct task *task)
{
    return FAULT(&task->fault, "invalid_job", "a node cannot carry out %s", task->job.op->name);
}

const struct handler *handlers_find(const char *name)
{
    static const struct handler unknown = {"", handle_unknown};
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (same(handlers[i].name, name))
            return &handlers[i];
    return &unknown;
}

enum reserve_right handlers_right(const struct handler *handler, const struct task *task)
{
    return handler->right ? handler->right(task) : RESERVE_NONE;
}
