#include "worker/node/node.h"

#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "worker/node/attempts.h"
#include "worker/node/children.h"
#include "worker/node/claims.h"
#include "worker/node/membership.h"
#include "worker/node/sandboxing.h"
#include "worker/node/space.h"
#include "worker/node/store_access.h"
#include "worker/privileges/capabilities.h"
#include "worker/runtimes/image.h"
#include "worker/store/reserve.h"
#include "worker/store/store.h"
#include "worker/store/tenants.h"

struct node {
    const struct node_plan *plan;
    struct ev_loop *loop;
    int64_t started_ms;
    struct child_config config; /* what all of its children are told alike */
    int claims;
    /* It owns these. Each is NULL until it is opened. */
    struct sandboxing *sandboxing;
    struct children *children;
    struct membership *membership;
    struct attempts *attempts;
    bool draining, stopping;
    int exit_code;
};

/* Ends the event loop; with a message, as a failure. */
static void stop(void *context, const char *failure)
{
    struct node *node = context;
    if (failure && !node->stopping) {
        LOG_ERROR("node.failed", "name", node->plan->name, "message", failure);
        node->exit_code = EXIT_FAILURE;
    }
    node->stopping = true;
    if (node->attempts) {
        attempts_halt(node->attempts);
        membership_halt(node->membership);
    }
    ev_break(node->loop, EVBREAK_ALL);
}

static void on_child_ready(void *context)
{
    attempts_dispatch(((struct node *)context)->attempts);
}

static void on_children_warm(void *context)
{
    membership_join(((struct node *)context)->membership);
}

static void on_first_join(void *context)
{
    puts("ready");
    fflush(stdout);
}

static void on_message(void *context, const char *packed, size_t size)
{
    attempts_receive(((struct node *)context)->attempts, packed, size);
}

static void on_connected(void *context)
{
    attempts_resume(((struct node *)context)->attempts);
}

static void on_lease_lost(void *context)
{
    attempts_revoke_all(((struct node *)context)->attempts);
}

static bool has_work(void *context)
{
    return attempts_are_worth_waiting_for(((struct node *)context)->attempts);
}

static void on_attempt_concluded(void *context)
{
    const struct node *node = context;
    if (node->draining)
        membership_drain(node->membership);
}

/* Children change their root and working folder, so they are given absolute paths. */
static int make_absolute(char *out, size_t room, const char *path, struct fault *fault)
{
    AUTO_FREE char *absolute = realpath(path, NULL);
    if (absolute && strlcpy(out, absolute, room) < room)
        return 0;
    errno = absolute ? ENAMETOOLONG : errno;
    return FAULT_ERRNO(fault, NULL, "cannot resolve %s", path);
}

static int prepare_store(const char *path, struct fault *fault)
{
    if (store_prepare(path, fault) < 0)
        return -1;
    AUTO_CLOSE int store = io_open_dir(AT_FDCWD, path);
    if (store >= 0 && store_access_ensure(store, path, fault) < 0)
        return -1;
    if (store < 0 || tenants_distrust(store) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot write to the store %s", path);
    reserve_refill(store);
    return 0;
}

static int prepare(struct node *node, struct fault *fault)
{
    const struct node_plan *plan = node->plan;
    struct child_config *config = &node->config;
    AUTO_ARENA struct arena arena = {0};
    if (geteuid() != 0)
        return FAULT(fault, NULL, "a node must run as root, to make namespaces and cgroups");
    config->settings = *plan->settings;
    config->settings.tenants = (struct tenant_limits){0};
    explicit_bzero(config->settings.redis_url, sizeof config->settings.redis_url);
    explicit_bzero(config->settings.redis_password_file,
                   sizeof config->settings.redis_password_file);
    umask(022);
    if (!image_describe(&arena, plan->settings, fault) ||
        make_absolute(config->settings.image, SETTING_TEXT, plan->settings->image, fault) < 0 ||
        (node->claims = claims_open(sandboxing_make_folder(), plan->name, fault)) < 0 ||
        prepare_store(plan->store, fault) < 0 ||
        make_absolute(config->store, sizeof config->store, plan->store, fault) < 0)
        return -1;
    node->sandboxing = sandboxing_open(config, plan->name, fault);
    if (!node->sandboxing || privileges_forbid_core_dumps(fault) < 0)
        return -1;
    return privileges_keep(CAPABILITIES_OF_WORKER, CAPABILITIES_OF_WORKER, fault);
}

static int start_children(struct node *node, struct fault *fault)
{
    struct children_setup setup = {
        .loop = node->loop,
        .plan = node->plan,
        .config = &node->config,
        .sandboxing = node->sandboxing,
        .claims = node->claims,
        .started_ms = node->started_ms,
        .owner = {on_child_ready, on_children_warm, stop, node},
    };
    node->children = children_start(&setup, fault);
    return node->children ? 0 : -1;
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct node *node = watcher->data;
    if (node->draining && watcher->signum == SIGINT) {
        stop(node, "it was interrupted while draining; its jobs will be retried");
    } else if (!node->draining) {
        LOG_INFO("node.draining", "jobs", DECIMAL(attempts_count(node->attempts)));
        node->draining = true;
        membership_drain(node->membership);
    }
}

/* Runs the event loop until the node stops. */
static void serve(struct node *node)
{
    struct membership_owner owner = {
        .on_first_join = on_first_join,
        .on_message = on_message,
        .on_connected = on_connected,
        .on_lease_lost = on_lease_lost,
        .has_work = has_work,
        .on_end = stop,
        .context = node,
    };
    node->membership = membership_open(node->loop, node->plan, &owner);
    struct attempts_setup setup = {
        .loop = node->loop,
        .plan = node->plan,
        .children = node->children,
        .commands = membership_commands(node->membership),
        .on_concluded = on_attempt_concluded,
        .context = node,
    };
    node->attempts = attempts_open(&setup);
    space_watch(node->loop, node->plan, node->config.store, node->membership);
    ev_run(node->loop, 0);
    attempts_disconnect(node->attempts);
    membership_close(node->membership);
    attempts_free(node->attempts);
}

int node_run(const struct node_plan *plan)
{
    struct node node = {
        .plan = plan,
        .loop = ev_loop_new(EVFLAG_NOENV),
        .started_ms = monotonic_ms(),
        .claims = -1,
    };
    ev_signal stops[2];
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        ev_signal_init(&stops[i], on_signal, i ? SIGINT : SIGTERM);
        stops[i].data = &node;
        ev_signal_start(node.loop, &stops[i]);
    }
    struct fault fault;
    if (prepare(&node, &fault) < 0 || start_children(&node, &fault) < 0)
        stop(&node, fault.message);
    else
        serve(&node);
    children_stop(node.children);
    sandboxing_close(node.sandboxing);
    close_fd(&node.claims);
    ev_loop_destroy(node.loop);
    return node.exit_code;
}
