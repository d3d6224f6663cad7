#include "worker/node/children.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/log.h"
#include "worker/node/attempts.h"
#include "worker/node/claims.h"
#include "worker/node/membership.h"

enum {
    FIRST_START_MS = 300000,
    /* Later starts may take this many times as long as the first one did. */
    START_FACTOR = 4,
    LEAST_START_MS = 10000,
    RETRY_MS = 100,
    MAX_DOUBLINGS = 6,
    STEADY_US = 60000000,
    DISMISS_MS = 3000,
};

static const char *const role_names[] = {"worker", "clerk", "template"};

static void set_timer(struct member *member, int64_t ms)
{
    member->timer.repeat = (double)ms / 1000;
    ev_timer_again(member->node->loop, &member->timer);
}

static void lose(struct member *member, const char *reason)
{
    struct node *node = member->node;
    AUTO_FREE char *what = must_format("%s %d %s", role_names[member->role], member->index, reason);
    bool had_settled = member->ready || monotonic_us() - member->since_us > STEADY_US;
    member->failures = had_settled ? 0 : member->failures + 1;
    member->child = NULL;
    member->ready = false;
    if (!node->warm) {
        node_stop(node, what);
        return;
    }
    LOG_WARNING("node.child_lost", "message", what);
    if (member->attempt)
        attempts_give_back(member->attempt, what);
    set_timer(member, member->failures ? RETRY_MS << min_of(member->failures, MAX_DOUBLINGS) : 1);
}

void children_replace(struct member *member, const char *reason)
{
    child_abandon(member->child);
    lose(member, reason);
}

static void on_ready(struct member *member)
{
    struct node *node = member->node;
    member->ready = true;
    set_timer(member, 0);
    attempts_dispatch(node);
    for (size_t i = 0; i < node->member_count; i++)
        if (node->members[i].role != ROLE_TEMPLATE && !node->members[i].ready)
            return;
    if (node->warm)
        return;
    node->warm = true;
    node->warm_up_ms = monotonic_ms() - node->started_ms;
    membership_renew(node);
}

static void on_message(void *context, const struct message *message)
{
    struct member *member = context;
    if (same(message->kind, "ready")) {
        on_ready(member);
    } else if (same(message->kind, "failed")) {
        AUTO_FREE char *reason = must_format("failed: %s", value_get_str(message->head, "message"));
        member->ready = false;
        children_replace(member, reason);
    } else if (member->attempt) {
        attempts_hear(member->attempt, message);
    }
}

static void on_child_exit(void *context, const char *how)
{
    lose(context, how);
}

static void start(struct member *member)
{
    struct node *node = member->node;
    struct child_config *config = &node->config;
    config->index = member->index;
    config->cpu = member->cpu;
    config->uid = member->uid;
    snprintf(config->name, sizeof config->name, "%s/%d", node->plan->name, member->index);
    int fds[TEMPLATE_COUNT], count = 0;
    if (member->role == ROLE_TEMPLATE)
        fds[count++] = node->template_sockets[member->index][1];
    for (; member->role == ROLE_WORKER && count < TEMPLATE_COUNT; count++)
        fds[count] = node->template_sockets[count][0];
    member->since_us = monotonic_us();
    member->child = child_start(node->loop, role_names[member->role], config, fds, count,
                                &(struct child_owner){on_message, on_child_exit, member});
    int64_t patience_ms =
        node->warm ? max_of(node->warm_up_ms * START_FACTOR, LEAST_START_MS) : FIRST_START_MS;
    set_timer(member,
              member->role == ROLE_TEMPLATE ? 0 : patience_ms << min_of(member->failures, 3));
    if (!member->child) {
        AUTO_FREE char *reason = must_format("could not be started: %s", strerror(errno));
        lose(member, reason);
    }
}

/* All that a starting worker waits for is a template, so those are replaced with it. */
static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct member *member = timer->data;
    struct node *node = member->node;
    if (!member->child) {
        start(member);
        return;
    }
    int64_t since_us = member->since_us;
    children_replace(member, "did not get ready in time");
    for (size_t i = 0; member->role == ROLE_WORKER && i < node->member_count; i++) {
        struct member *other = &node->members[i];
        if (other->role == ROLE_TEMPLATE && other->child && other->since_us <= since_us)
            children_replace(other, "did not fork in time");
    }
}

static struct member *add_member(struct node *node, enum role role, size_t index, uid_t uid)
{
    struct member *member = &node->members[node->member_count++];
    *member = (struct member){.node = node, .role = role, .index = (int)index, .uid = uid};
    ev_init(&member->timer, on_timer);
    member->timer.data = member;
    set_timer(member, 1);
    return member;
}

int children_start(struct node *node, struct fault *fault)
{
    const struct value *cpus = node->plan->cpus;
    size_t clerks = (size_t)node->settings->clerks;
    node->members = must_alloc((cpus->size + clerks + TEMPLATE_COUNT) * sizeof *node->members);
    uid_t uid = (uid_t)node->settings->first_uid - 1;
    for (size_t i = 0; i < cpus->size; i++) {
        if (claims_take_uid(node->claims, uid + 1, &uid, fault) < 0)
            return -1;
        add_member(node, ROLE_WORKER, i, uid)->cpu = (int)value_int(value_at(cpus, i), 0);
    }
    for (size_t i = 0; i < clerks; i++)
        add_member(node, ROLE_CLERK, i, 0);
    /* The node keeps both ends, so requests wait there while a template is being replaced. */
    for (size_t i = 0; i < TEMPLATE_COUNT; i++) {
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, node->template_sockets[i]) < 0)
            return FAULT_ERRNO(fault, NULL, "cannot make a socket");
        add_member(node, ROLE_TEMPLATE, i, uid);
    }
    return 0;
}

void children_stop(struct node *node)
{
    int64_t deadline_ms = monotonic_ms() + DISMISS_MS;
    for (size_t i = 0; i < node->member_count; i++)
        if (node->members[i].child)
            child_hang_up(node->members[i].child);
    for (size_t i = 0; i < node->member_count; i++) {
        const struct member *member = &node->members[i];
        if (member->child)
            child_finish(member->child, member->ready ? deadline_ms : 0);
    }
    child_finish_abandoned();
    free(node->members);
}

struct member *children_find_idle(const struct node *node, enum lane lane)
{
    struct member *best = NULL;
    for (size_t i = 0; i < node->member_count; i++) {
        struct member *member = &node->members[i];
        if ((int)member->role == (int)lane && member->ready && !member->attempt &&
            (!best || member->since_us < best->since_us))
            best = member;
    }
    return best;
}
