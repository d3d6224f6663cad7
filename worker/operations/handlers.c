#include "worker/operations/handlers.h"

static const struct handler handlers[] = {
    {"run", handle_run},
    {"upload", handle_upload},
    {"download", handle_download},
    {"list", handle_list},
};

static int handle_unknown(struct task *task)
{
    return FAULT(&task->fault, "invalid_job", "a node cannot carry out %s", task->job.op->name);
}

const struct handler *handlers_find(const char *name)
{
    static const struct handler unknown = {"", handle_unknown, .pool_wide = true};
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (same(handlers[i].name, name))
            return &handlers[i];
    return &unknown;
}
