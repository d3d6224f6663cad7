#include "worker/child/serve.h"

#include <fcntl.h>
#include <poll.h>

#include "common/base/io.h"
#include "common/protocol/wire.h"
#include "worker/cell/cell_pool.h"
#include "worker/child/link.h"
#include "worker/operations/attempt.h"
#include "worker/runtimes/image.h"
#include "worker/store/sweep.h"

void serve_tell_node(const char *kind, const char *text)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *head = link_head(&arena, kind);
    value_set_str(head, "message", text);
    link_send(CHILD_LINK_FD, head, NULL, 0);
}

static void announce(const char *type, const struct buffer *event)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *head = link_head(&arena, "event");
    value_set_str(head, "type", type);
    link_send(CHILD_LINK_FD, head, event->data, event->size);
}

static void ask_leave(const char *mark, bool records_cancel)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *head = link_head(&arena, "commit");
    value_set_str(head, "mark", mark);
    value_set_bool(head, "records_cancel", records_cancel);
    link_send(CHILD_LINK_FD, head, NULL, 0);
}

static enum commit_leave await_leave(void)
{
    AUTO_ARENA struct arena arena = {0};
    struct message message;
    while (link_receive(CHILD_LINK_FD, &arena, &message) == 0) {
        const char *answer = value_get_str(message.head, "answer");
        if (same(message.kind, "verdict"))
            return same(answer, "go")          ? LEAVE_GRANTED
                   : same(answer, "cancelled") ? LEAVE_CANCELLED
                                               : LEAVE_REVOKED;
    }
    return LEAVE_REVOKED;
}

static void answer(const struct outcome_summary *summary, const struct buffer *result)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer packed = {0};
    outcome_summary_encode(&packed, summary);
    struct value *head = link_head(&arena, "result");
    value_merge(head, wire_decode_own(&arena, packed.data, packed.size));
    link_send(CHILD_LINK_FD, head, result->data, result->size);
}

static void release(const char *reason)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *head = link_head(&arena, "release");
    value_set_str(head, "reason", reason);
    link_send(CHILD_LINK_FD, head, NULL, 0);
}

static const struct node_calls node_calls = {announce, ask_leave, await_leave, answer, release};

static void perform(const struct child_context *child, struct arena *arena,
                    const struct message *message)
{
    AUTO_BUFFER struct buffer packed = {0};
    struct node_message decoded;
    wire_encode(&packed, message->head);
    if (assignment_decode(&decoded, arena, packed.data, packed.size))
        attempt_perform(child, arena, &decoded.assignment, message->body, message->size);
}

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
    serve_tell_node("ready", NULL);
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
        if (same(message.kind, "job"))
            perform(child, &arena, &message);
    }
}

int serve_jobs(const struct child_config *config, struct cell_pool *pool, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int store = io_open_dir(AT_FDCWD, config->store);
    if (store < 0)
        return FAULT_ERRNO(fault, "storage", "cannot open the store %s", config->store);
    struct child_context child = {&config->settings,
                                  config->name,
                                  image_describe(&arena, &config->settings, fault),
                                  &node_calls,
                                  CHILD_LINK_FD,
                                  store,
                                  pool};
    return child.image ? serve(&child, !pool && config->index == 0, fault) : -1;
}
