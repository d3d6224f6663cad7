#include "worker/child/serve.h"

#include <poll.h>

#include "worker/cell/cell_pool.h"
#include "worker/child/link.h"
#include "worker/operations/attempt.h"
#include "worker/store/sweep.h"

static void tell_node(const struct message *message)
{
    link_send(CHILD_LINK_FD, message);
}

static void announce(const char *type, const struct buffer *event)
{
    tell_node(&(struct message){MESSAGE_EVENT, .event_type = type, .body = event->data,
                                .size = event->size});
}

static void extend(int64_t extra_ms)
{
    tell_node(&(struct message){MESSAGE_EXTEND, .extra_ms = extra_ms});
}

static void ask_leave(const char *mark, bool records_cancel)
{
    tell_node(&(struct message){MESSAGE_COMMIT, .commit = {mark, records_cancel}});
}

static enum commit_leave await_leave(void)
{
    AUTO_ARENA struct arena arena = {0};
    struct message message;
    while (link_receive(CHILD_LINK_FD, &arena, &message) == 0)
        if (message.kind == MESSAGE_VERDICT)
            return message.verdict;
    return LEAVE_REVOKED;
}

static void answer(const struct outcome_summary *summary, const struct buffer *result)
{
    tell_node(&(struct message){MESSAGE_RESULT, .summary = *summary, .body = result->data,
                                .size = result->size});
}

static void release(const char *reason)
{
    tell_node(&(struct message){MESSAGE_RELEASE, .reason = reason});
}

static const struct node_calls node_calls = {announce,    extend, ask_leave,
                                             await_leave, answer, release};

/* Returns once the node has sent something. */
static void sweep_while_idle(const struct child_context *child, struct sweep *sweep)
{
    static int64_t due_ms;
    const struct settings *settings = child->settings;
    struct pollfd link = {CHILD_LINK_FD, POLLIN};
    do {
        if (monotonic_ms() >= due_ms && !sweep_step(sweep))
            due_ms = monotonic_ms() + settings->sweep_interval_s * 1000;
    } while (poll(&link, 1, (int)min_of(max_of(due_ms - monotonic_ms(), 0), INT32_MAX)) <= 0);
}

static int serve(const struct child_context *child, bool sweeps, struct fault *fault)
{
    static struct sweep sweep;
    sweep = (struct sweep){child->store, child->settings};
    tell_node(&(struct message){MESSAGE_READY});
    for (;;) {
        AUTO_ARENA struct arena arena = {0};
        struct message message;
        if (child->pool && cell_pool_tend(child->pool, CHILD_LINK_FD, fault) < 0)
            return -1;
        if (sweeps)
            sweep_while_idle(child, &sweep);
        if (link_receive(CHILD_LINK_FD, &arena, &message) < 0)
            return 0;
        /* Anything else is a cancel that came after its job had ended. */
        if (message.kind == MESSAGE_JOB)
            attempt_perform(child, &arena, &message.assignment, &message.limits, message.body,
                            message.size);
    }
}

int serve_jobs(const struct child_config *config, const struct value *image, int store,
               struct cell_pool *pool, struct fault *fault)
{
    struct child_context child = {&config->settings, config->name, image, &node_calls,
                                  CHILD_LINK_FD,     store,        pool};
    return serve(&child, !pool && config->index == 0, fault);
}
