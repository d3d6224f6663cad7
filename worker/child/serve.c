#include "worker/child/serve.h"

#include <fcntl.h>
#include <poll.h>

#include "common/base/io.h"
#include "worker/cell/cell_pool.h"
#include "worker/operations/task/task.h"
#include "worker/runtimes/image.h"
#include "worker/store/sweep.h"

void serve_tell_node(const char *kind, const char *text)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *head = link_head(&arena, kind);
    value_set_str(head, "message", text);
    link_send(CHILD_LINK_FD, head, NULL, 0);
}

/* Returns once the node has sent something. */
static void sweep_while_idle(const struct child_context *child, struct sweep *sweep)
{
    static int64_t due_ms;
    const struct settings *settings = child->settings;
    struct pollfd link = {child->link, POLLIN};
    do {
        if (monotonic_ms() >= due_ms && !sweep_step(sweep))
            due_ms = monotonic_ms() + settings->sweep_interval_s * 1000;
    } while (poll(&link, 1, (int)min_of(max_of(due_ms - monotonic_ms(), 0), INT32_MAX)) <= 0);
}

static int serve(const struct child_context *child, bool sweeps, struct fault *fault)
{
    static struct sweep sweep;
    sweep = (struct sweep){child->store, child->settings};
    serve_tell_node("ready", NULL);
    for (;;) {
        AUTO_ARENA struct arena arena = {0};
        struct message message;
        if (child->pool && cell_pool_tend(child->pool, child->link, fault) < 0)
            return -1;
        if (sweeps)
            sweep_while_idle(child, &sweep);
        if (link_receive(child->link, &arena, &message) < 0)
            return 0;
        /* Anything else is a cancel that came after its job had ended. */
        if (same(message.kind, "job"))
            task_perform(child, &arena, &message);
    }
}

int serve_jobs(const struct child_config *config, struct cell_pool *pool, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int store = io_open_dir(AT_FDCWD, config->store);
    if (store < 0)
        return FAULT_ERRNO(fault, "storage", "cannot open the store %s", config->store);
    struct child_context child = {
        &config->settings, config->name, image_describe(&arena, &config->settings, fault),
        CHILD_LINK_FD,     store,        pool};
    return child.image ? serve(&child, !pool && config->index == 0, fault) : -1;
}
