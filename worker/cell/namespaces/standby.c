#include "worker/cell/namespaces/standby.h"

#include <poll.h>

#include "common/base/io.h"
#include "common/base/log.h"

enum {
    RETRY_MS = 60000,
    LOAD_PATIENCE_MS = 60000,
    FORK_PATIENCE_MS = 300000,
};

static bool suffice(const struct limits *limits, const struct cell_kind *kind)
{
    return limits->memory_mb >= kind->least_memory_mb && limits->processes >= kind->least_processes;
}

bool standby_ask(struct shelf *shelf, const struct limits *limits)
{
    const struct settings *settings = shelf->factory->config->settings;
    int64_t now_ms = monotonic_ms();
    /* A cell has the pool's limits until its run begins. */
    if (!suffice(limits, shelf->kind) || !suffice(&settings->limits, shelf->kind) ||
        now_ms < shelf->barred_until_ms)
        return false;
    shelf->wanted_until_ms = now_ms + settings->standby_s * 1000;
    shelf->memory_mb = limits->memory_mb;
    if (!shelf->kind->command)
        return shelf_has_fork(shelf);
    const struct sandbox *first = shelf->spare[0];
    return first && first->parked && first->ahead_memory_mb == limits->memory_mb &&
           sandbox_is_alive(first);
}

void standby_give_up(struct shelf *shelf, const struct fault *fault)
{
    LOG_WARNING("worker.no_standby", "worker", shelf->factory->config->worker, "kind",
                shelf->kind->name, "message", fault->message);
    shelf_empty(shelf);
    shelf->wanted_until_ms = 0;
    shelf->barred_until_ms = monotonic_ms() + RETRY_MS;
}

int standby_awaited(const struct shelf *shelf)
{
    return shelf->wanted_until_ms && !shelf->is_greeted ? shelf->fork : -1;
}

/* Each step returns 1, or 0 if it has nothing to do, or -1 with a fault. */

/* The request is what makes the node start the template. */
static int connect_fork(struct shelf *shelf, struct fault *fault)
{
    if (standby_awaited(shelf) < 0) {
        shelf->fork_asked_ms = monotonic_ms();
        return shelf_request_fork(shelf, fault) < 0 ? -1 : 1;
    }
    if (io_is_readable(shelf->fork, 0))
        return shelf_await_fork(shelf, fault) < 0 ? -1 : 1;
    if (monotonic_ms() - shelf->fork_asked_ms < FORK_PATIENCE_MS)
        return 0;
    return FAULT(fault, NULL, "the Python template did not fork in %d ms", FORK_PATIENCE_MS);
}

/* Returns whether the sandbox has something to say, or has died, before a job comes. */
static bool has_news(const struct sandbox *sandbox, int interrupt, int64_t wait_ms)
{
    struct pollfd waits[] = {
        {interrupt, POLLIN}, {sandbox->control, POLLIN}, {sandbox->status, POLLIN}};
    return poll(waits, COUNT_OF(waits), (int)wait_ms) > 0 && !waits[0].revents;
}

static int report_death(const struct sandbox *sandbox, struct fault *fault)
{
    fault_format(fault, NULL, "a parked process ended before it had a job");
    return sandbox_explain(sandbox, fault);
}

static int hear(struct sandbox *sandbox, struct fault *fault)
{
    if (!io_is_readable(sandbox->control, 0))
        return report_death(sandbox, fault);
    return sandbox_await(sandbox, fault) < 0 ? -1 : 1;
}

static int restock(struct shelf *shelf, int interrupt, struct fault *fault)
{
    if (!shelf->kind->command && !shelf_has_fork(shelf))
        return connect_fork(shelf, fault);
    for (struct sandbox **place = shelf->spare; place < shelf->spare + shelf->depth; place++) {
        struct sandbox *sandbox = *place;
        if (!sandbox)
            return (*place = shelf_make_sandbox(shelf, fault)) ? 1 : -1;
        if (sandbox->ahead_memory_mb && sandbox->ahead_memory_mb != shelf->memory_mb) {
            shelf_empty(shelf);
            return 1;
        }
        if (sandbox->ahead_memory_mb && !sandbox_is_alive(sandbox))
            return report_death(sandbox, fault);
        if (sandbox->parked || sandbox->ahead_memory_mb)
            continue;
        if (has_news(sandbox, interrupt, LOAD_PATIENCE_MS))
            return hear(sandbox, fault);
        if (io_is_readable(interrupt, 0))
            return 1;
        return FAULT(fault, NULL, "a new cell did not get ready in %d ms", LOAD_PATIENCE_MS);
    }
    return 0;
}

static struct sandbox *next_to_load(const struct shelf *shelf)
{
    for (int i = 0; shelf->kind->command && i < shelf->depth && shelf->spare[i]; i++)
        if (!shelf->spare[i]->ahead_memory_mb || !shelf->spare[i]->parked)
            return shelf->spare[i];
    return NULL;
}

static int load(struct shelf *shelf, int interrupt, struct fault *fault)
{
    struct sandbox *sandbox = next_to_load(shelf);
    if (!sandbox->ahead_memory_mb &&
        sandbox_start_ahead(sandbox, shelf->kind->command, shelf->memory_mb, fault) < 0)
        return -1;
    int64_t began_ms = monotonic_ms();
    sandbox_suspend(sandbox, false);
    if (has_news(sandbox, interrupt, LOAD_PATIENCE_MS - sandbox->loading_ms))
        return hear(sandbox, fault);
    sandbox_suspend(sandbox, true);
    sandbox->loading_ms += monotonic_ms() - began_ms;
    if (sandbox->loading_ms < LOAD_PATIENCE_MS)
        return 1;
    fault_format(fault, NULL, "the command did not load in %d ms", LOAD_PATIENCE_MS);
    return sandbox_explain(sandbox, fault);
}

bool standby_restock(struct shelf *shelf, int interrupt)
{
    struct fault fault;
    int done = shelf->wanted_until_ms ? restock(shelf, interrupt, &fault) : 0;
    if (done < 0)
        standby_give_up(shelf, &fault);
    return done != 0;
}

void standby_load(struct shelf *shelf, int interrupt)
{
    struct fault fault;
    if (load(shelf, interrupt, &fault) < 0)
        standby_give_up(shelf, &fault);
}

bool standby_has_to_load(const struct shelf *shelf)
{
    return next_to_load(shelf);
}

int64_t standby_expire(struct shelf *shelf)
{
    if (!shelf->wanted_until_ms)
        return -1;
    /* A fork that is asked for is waited for, or a template would be started for nothing. */
    bool is_awaiting = standby_awaited(shelf) >= 0;
    int64_t due_ms = is_awaiting ? shelf->fork_asked_ms + FORK_PATIENCE_MS : shelf->wanted_until_ms;
    int64_t left_ms = max_of(due_ms - monotonic_ms(), 0);
    if (left_ms || is_awaiting)
        return left_ms;
    shelf_empty(shelf);
    shelf->wanted_until_ms = 0;
    return -1;
}
