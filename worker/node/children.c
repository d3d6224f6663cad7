#include "worker/node/children.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"
#include "worker/node/child_process.h"
#include "worker/node/claims.h"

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

enum role { ROLE_WORKER = LANE_WORKER, ROLE_CLERK = LANE_CLERK, ROLE_TEMPLATE };

static const char *const role_names[] = {"worker", "clerk", "template"};

struct child_slot {
    struct children *children;
    enum role role;
    int index, cpu;
    uid_t uid;
    struct inherited_fds inherited;
    struct child_process *process; /* NULL while it waits to be started again */
    bool ready;
    int failures;   /* in a row */
    ev_timer timer; /* until it must be ready, is started again, or is checked for use */
    ev_io demand;   /* for a template that starts on demand: its requests */
    bool on_demand, seemed_unused;
    struct slot_user user; /* zeroed while it has no job */
    int64_t since_us;      /* when it was started, or last fell idle */
};

struct children {
    struct children_setup setup;
    bool warm; /* every worker and clerk has been ready */
    int64_t warm_up_ms;
    size_t count;
    struct child_slot slots[];
};

static bool is_occupied(const struct child_slot *slot)
{
    return slot->user.on_message;
}

static void set_timer(struct child_slot *slot, int64_t ms)
{
    slot->timer.repeat = (double)ms / 1000;
    ev_timer_again(slot->children->setup.loop, &slot->timer);
}

/* A worker's request for a fork is what starts such a template. */
static void await_demand(struct child_slot *slot)
{
    slot->process = NULL;
    slot->seemed_unused = false;
    set_timer(slot, 0);
    ev_io_start(slot->children->setup.loop, &slot->demand);
}

static void lose(struct child_slot *slot, const char *reason)
{
    const struct children_owner *owner = &slot->children->setup.owner;
    AUTO_FREE char *what = must_format("%s %d %s", role_names[slot->role], slot->index, reason);
    bool had_settled = slot->ready || monotonic_us() - slot->since_us > STEADY_US;
    slot->failures = had_settled ? 0 : slot->failures + 1;
    slot->process = NULL;
    slot->ready = false;
    if (!slot->children->warm) {
        owner->on_failure(owner->context, what);
        return;
    }
    LOG_WARNING("node.child_lost", "message", what);
    if (slot->on_demand) {
        sandboxing_refuse_requests(slot->children->setup.sandboxing, slot->index);
        await_demand(slot);
        return;
    }
    if (is_occupied(slot))
        slot->user.on_lost(slot->user.context, what);
    set_timer(slot, slot->failures ? RETRY_MS << min_of(slot->failures, MAX_DOUBLINGS) : 1);
}

void children_replace(struct child_slot *slot, const char *reason)
{
    child_process_abandon(slot->process);
    lose(slot, reason);
}

/* Templates never say that they are ready. */
static bool are_all_ready(const struct children *children)
{
    for (size_t i = 0; i < children->count; i++)
        if (children->slots[i].role != ROLE_TEMPLATE && !children->slots[i].ready)
            return false;
    return true;
}

static void take_ready(struct child_slot *slot)
{
    struct children *children = slot->children;
    const struct children_owner *owner = &children->setup.owner;
    slot->ready = true;
    set_timer(slot, 0);
    owner->on_ready(owner->context);
    if (children->warm || !are_all_ready(children))
        return;
    children->warm = true;
    children->warm_up_ms = monotonic_ms() - children->setup.started_ms;
    owner->on_warm(owner->context);
}

static void on_broken(void *context, const char *how)
{
    struct child_slot *slot = context;
    slot->ready = false;
    children_replace(slot, how);
}

static void on_message(void *context, const struct message *message)
{
    struct child_slot *slot = context;
    if (message->kind == MESSAGE_READY) {
        take_ready(slot);
    } else if (message->kind == MESSAGE_FAILED) {
        AUTO_FREE char *how = must_format("failed: %s", message->reason);
        on_broken(slot, how);
    } else if (is_occupied(slot)) {
        slot->user.on_message(slot->user.context, message);
    }
}

static void on_child_exit(void *context, const char *how)
{
    lose(context, how);
}

static void start(struct child_slot *slot)
{
    const struct children *children = slot->children;
    const struct children_setup *setup = &children->setup;
    struct child_config config = *setup->config;
    config.index = slot->index;
    config.cpu = slot->cpu;
    config.uid = slot->uid;
    snprintf(config.name, sizeof config.name, "%s/%d", setup->plan->name, slot->index);
    struct child_process_owner owner = {on_message, on_broken, on_child_exit, slot};
    slot->since_us = monotonic_us();
    slot->process = child_process_start(setup->loop, role_names[slot->role], &config,
                                        slot->inherited.fds, slot->inherited.count, &owner);
    int64_t patience_ms = children->warm
                              ? max_of(children->warm_up_ms * START_FACTOR, LEAST_START_MS)
                              : FIRST_START_MS;
    int64_t review_ms = slot->on_demand ? setup->plan->settings->standby_s * 1000 / 2 : 0;
    set_timer(slot,
              slot->role == ROLE_TEMPLATE ? review_ms : patience_ms << min_of(slot->failures, 3));
    if (!slot->process) {
        AUTO_FREE char *reason = must_format("could not be started: %s", strerror(errno));
        lose(slot, reason);
    }
}

static void on_request(struct ev_loop *loop, ev_io *demand, int events)
{
    struct child_slot *slot = demand->data;
    ev_io_stop(loop, demand);
    LOG_INFO("node.template_started", "template", DECIMAL(slot->index));
    start(slot);
}

/*
 * A template on demand is in use while it has a request to answer, or a worker has a fork of it.
 * For a moment in between it has neither, so it is stopped only at the second look.
 */
static void review(struct child_slot *slot)
{
    bool is_asked = sandboxing_has_requests(slot->children->setup.sandboxing, slot->index);
    bool seemed_unused = slot->seemed_unused;
    slot->seemed_unused = !is_asked && !child_process_has_children(slot->process);
    if (is_asked && monotonic_us() - slot->since_us > FIRST_START_MS * INT64_C(1000)) {
        children_replace(slot, "did not fork in time");
    } else if (seemed_unused && slot->seemed_unused) {
        LOG_INFO("node.template_stopped", "template", DECIMAL(slot->index));
        child_process_abandon(slot->process);
        await_demand(slot);
    }
}

/* All that a starting worker waits for is a template, so those are replaced with it. */
static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct child_slot *slot = timer->data;
    struct children *children = slot->children;
    if (!slot->process) {
        start(slot);
        return;
    }
    if (slot->on_demand) {
        review(slot);
        return;
    }
    int64_t since_us = slot->since_us;
    children_replace(slot, "did not get ready in time");
    for (size_t i = 0; slot->role == ROLE_WORKER && i < children->count; i++) {
        struct child_slot *other = &children->slots[i];
        if (other->role == ROLE_TEMPLATE && !other->on_demand && other->process &&
            other->since_us <= since_us)
            children_replace(other, "did not fork in time");
    }
}

static struct child_slot *add_slot(struct children *children, enum role role, size_t index,
                                   uid_t uid)
{
    struct child_slot *slot = &children->slots[children->count++];
    *slot =
        (struct child_slot){.children = children, .role = role, .index = (int)index, .uid = uid};
    ev_init(&slot->timer, on_timer);
    slot->timer.data = slot;
    set_timer(slot, 1);
    return slot;
}

static void add_template(struct children *children, size_t index, uid_t uid)
{
    struct child_slot *slot = add_slot(children, ROLE_TEMPLATE, index, uid);
    slot->inherited = sandboxing_template_fds(children->setup.sandboxing, slot->index);
    slot->on_demand = sandboxing_is_on_demand(slot->index);
    if (!slot->on_demand)
        return;
    ev_io_init(&slot->demand, on_request, slot->inherited.fds[0], EV_READ);
    slot->demand.data = slot;
    await_demand(slot);
}

struct children *children_start(const struct children_setup *setup, struct fault *fault)
{
    const struct node_plan *plan = setup->plan;
    size_t clerks = (size_t)plan->settings->clerks;
    size_t templates = sandboxing_template_count(setup->sandboxing);
    struct children *children = must_alloc(
        sizeof *children + (plan->worker_count + clerks + templates) * sizeof *children->slots);
    children->setup = *setup;
    uid_t uid = (uid_t)plan->settings->first_uid - 1;
    for (size_t i = 0; i < plan->worker_count; i++) {
        if (claims_take_uid(setup->claims, uid + 1, &uid, fault) < 0) {
            children_stop(children);
            return NULL;
        }
        struct child_slot *worker = add_slot(children, ROLE_WORKER, i, uid);
        worker->cpu = plan->cpus[i];
        worker->inherited = sandboxing_worker_fds(setup->sandboxing);
    }
    for (size_t i = 0; i < clerks; i++)
        add_slot(children, ROLE_CLERK, i, 0);
    for (size_t i = 0; i < templates; i++)
        add_template(children, i, uid);
    return children;
}

void children_stop(struct children *children)
{
    if (!children)
        return;
    int64_t deadline_ms = monotonic_ms() + DISMISS_MS;
    for (size_t i = 0; i < children->count; i++)
        if (children->slots[i].process)
            child_process_hang_up(children->slots[i].process);
    for (size_t i = 0; i < children->count; i++) {
        struct child_slot *slot = &children->slots[i];
        set_timer(slot, 0);
        ev_io_stop(children->setup.loop, &slot->demand);
        if (slot->process)
            child_process_finish(slot->process, slot->ready ? deadline_ms : 0);
    }
    child_process_finish_abandoned();
    free(children);
}

struct child_slot *children_occupy(struct children *children, enum lane lane,
                                   const struct slot_user *user)
{
    struct child_slot *best = NULL;
    for (size_t i = 0; i < children->count; i++) {
        struct child_slot *slot = &children->slots[i];
        if ((int)slot->role == (int)lane && slot->ready && !is_occupied(slot) &&
            (!best || slot->since_us < best->since_us))
            best = slot;
    }
    if (best)
        best->user = *user;
    return best;
}

void children_vacate(struct child_slot *slot)
{
    slot->user = (struct slot_user){0};
    slot->since_us = monotonic_us();
}

int children_index(const struct child_slot *slot)
{
    return slot->index;
}

void children_send(const struct child_slot *slot, const struct message *message)
{
    child_process_send(slot->process, message);
}
