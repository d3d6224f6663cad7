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
#include "worker/node/space.h"
#include "worker/runtimes/image.h"
#include "worker/store/reserve.h"
#include "worker/store/store.h"
#include "worker/store/tenants.h"

void node_stop(struct node *node, const char *failure)
{
    if (failure && !node->stopping) {
        LOG_ERROR("node.failed", "name", node->plan->name, "message", failure);
        node->exit_code = EXIT_FAILURE;
    }
    node->stopping = true;
    ev_break(node->loop, EVBREAK_ALL);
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
    explicit_bzero(config->settings.redis_url, sizeof config->settings.redis_url);
    explicit_bzero(config->settings.redis_password_file,
                   sizeof config->settings.redis_password_file);
    umask(022);
    if (!image_describe(&arena, plan->settings, fault) ||
        make_absolute(config->settings.image, SETTING_TEXT, plan->settings->image, fault) < 0 ||
        (node->claims = claims_open(plan->name, fault)) < 0 ||
        prepare_store(plan->store, fault) < 0 ||
        make_absolute(config->store, sizeof config->store, plan->store, fault) < 0 ||
        cgroup_tree_create(&config->cgroups, plan->name, fault) < 0)
        return -1;
    return children_start(node, fault);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct node *node = watcher->data;
    if (node->draining && watcher->signum == SIGINT) {
        node_stop(node, "it was interrupted while draining; its jobs will be retried");
    } else if (!node->draining) {
        LOG_INFO("node.draining", "jobs", DECIMAL(table_count(&node->attempts)));
        node->draining = true;
        membership_renew(node);
    }
}

int node_run(const struct node_plan *plan)
{
    struct node node = {
        .plan = plan,
        .settings = plan->settings,
        .loop = ev_loop_new(EVFLAG_NOENV),
        .claims = -1,
        .started_ms = monotonic_ms(),
    };
    ev_signal stops[2];
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        ev_signal_init(&stops[i], on_signal, i ? SIGINT : SIGTERM);
        stops[i].data = &node;
        ev_signal_start(node.loop, &stops[i]);
    }
    struct fault fault;
    if (prepare(&node, &fault) < 0) {
        node_stop(&node, fault.message);
    } else {
        attempts_init(&node);
        membership_open(&node);
        space_watch(&node);
        ev_run(node.loop, 0);
        carrier_close(&node.carrier);
        membership_close(&node);
    }
    attempts_forget_all(&node);
    children_stop(&node);
    cgroup_tree_remove(&node.config.cgroups);
    close_fd(&node.claims);
    ev_loop_destroy(node.loop);
    return node.exit_code;
}
