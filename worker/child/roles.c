#include "worker/child/roles.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/config/options.h"
#include "worker/cell/template.h"
#include "worker/operations/task/task.h"
#include "worker/runtimes/image.h"
#include "worker/store/sweep.h"

static void tell_node(const char *kind, const char *text)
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
    const struct settings *settings = &child->config->settings;
    struct pollfd link = {child->link, POLLIN};
    do {
        if (monotonic_ms() >= due_ms && !sweep_step(sweep))
            due_ms = monotonic_ms() + settings->sweep_interval_s * 1000;
    } while (poll(&link, 1, (int)min_of(max_of(due_ms - monotonic_ms(), 0), INT32_MAX)) <= 0);
}

static int serve(const struct child_context *child, struct fault *fault)
{
    static struct sweep sweep;
    sweep = (struct sweep){child->store, &child->config->settings};
    tell_node("ready", NULL);
    for (;;) {
        AUTO_ARENA struct arena arena = {0};
        struct message message;
        if (child->pool && cell_pool_tend(child->pool, child->link, fault) < 0)
            return -1;
        if (!child->pool && child->config->index == 0)
            sweep_while_idle(child, &sweep);
        if (link_receive(child->link, &arena, &message) < 0)
            return 0;
        /* Anything else is a cancel that came after its job had ended. */
        if (same(message.kind, "job"))
            task_perform(child, &arena, &message);
    }
}

static int open_context(const struct child_config *config, struct cell_pool *pool,
                        struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int store = io_open_dir(AT_FDCWD, config->store);
    if (store < 0)
        return FAULT_ERRNO(fault, "storage", "cannot open the store %s", config->store);
    struct child_context child = {config, image_describe(&arena, &config->settings, fault),
                                  CHILD_LINK_FD, store, pool};
    return child.image ? serve(&child, fault) : -1;
}

static int play_clerk(const struct child_config *config, struct fault *fault)
{
    return open_context(config, NULL, fault);
}

static int play_worker(const struct child_config *config, struct fault *fault)
{
    struct cell_pool pool;
    int verdict =
        cell_pool_open(&pool, config, fault) < 0 ? -1 : open_context(config, &pool, fault);
    cell_pool_close(&pool);
    return verdict;
}

static int play_template(const struct child_config *config, struct fault *fault)
{
    /* Python takes over the link's number, and the node need not hear from it again. */
    int link = fcntl(CHILD_LINK_FD, F_DUPFD_CLOEXEC, CHILD_FIRST_TEMPLATE_FD + 1);
    template_become(config, templates_preset(config->index), fault);
    dup2(link, CHILD_LINK_FD);
    return -1;
}

static int receive_config(struct child_config *config)
{
    AUTO_ARENA struct arena arena = {0};
    struct message message;
    if (link_receive(CHILD_LINK_FD, &arena, &message) < 0 || message.size != sizeof *config)
        return -1;
    memcpy(config, message.body, sizeof *config);
    return 0;
}

int roles_play(const char *role)
{
    static const struct {
        const char *name;
        int (*play)(const struct child_config *config, struct fault *fault);
    } roles[] = {{"worker", play_worker}, {"clerk", play_clerk}, {"template", play_template}};
    static struct child_config config;
    struct fault fault;
    prctl(PR_SET_NAME, "sandpool-worker");
    log_init(role, LOG_LEVEL_INFO);
    /* A service manager may signal every process; the node decides when its children stop. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!same(roles[i].name, role) || receive_config(&config) < 0)
            continue;
        if (roles[i].play(&config, &fault) == 0)
            return EXIT_SUCCESS;
        tell_node("failed", fault.message);
        return EXIT_FAILURE;
    }
    fputs("sandpool-worker: only a node can use --role\n", stderr);
    return EXIT_USAGE;
}
