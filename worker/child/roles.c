#include "worker/child/roles.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/config/options.h"
#include "worker/cell/cell_pool.h"
#include "worker/child/link.h"
#include "worker/child/serve.h"
#include "worker/runtimes/templates.h"

static int play_clerk(const struct child_config *config, struct fault *fault)
{
    keep_freed_memory();
    return serve_jobs(config, NULL, fault);
}

static int play_worker(const struct child_config *config, struct fault *fault)
{
    struct cell_template templates[TEMPLATE_COUNT];
    for (int id = 0; id < TEMPLATE_COUNT; id++)
        templates[id] =
            (struct cell_template){CHILD_FIRST_TEMPLATE_FD + id, templates_spare_cells(id)};
    struct cell_config cells = {
        .settings = &config->settings,
        .host = &config->host,
        .worker = config->name,
        .index = config->index,
        .cpu = config->cpu,
        .uid = config->uid,
        .templates = templates,
        .template_count = templates_kept(config->settings.python_preload),
        .spare_plain_cells = templates_spare_cells(TEMPLATE_NONE),
    };
    struct cell_pool *pool = cell_pool_open(&cells, fault);
    if (!pool)
        return -1;
    int verdict = serve_jobs(config, pool, fault);
    cell_pool_close(pool);
    return verdict;
}

static int play_template(const struct child_config *config, struct fault *fault)
{
    /* Python takes over the link's number, and the node need not hear from it again. */
    int link = fcntl(CHILD_LINK_FD, F_DUPFD_CLOEXEC, CHILD_FIRST_TEMPLATE_FD + 1);
    cell_pool_become_template(&config->settings, config->uid, templates_preset(config->index),
                              CHILD_FIRST_TEMPLATE_FD, fault);
    dup2(link, CHILD_LINK_FD);
    return -1;
}

static int receive_config(struct child_config *config)
{
    AUTO_ARENA struct arena arena = {0};
    struct message message;
    if (link_receive(CHILD_LINK_FD, &arena, &message) < 0 || message.kind != MESSAGE_CONFIG)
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
        link_send(CHILD_LINK_FD, &(struct message){MESSAGE_FAILED, .reason = fault.message});
        return EXIT_FAILURE;
    }
    fputs("sandpool-worker: only a node can use --role\n", stderr);
    return EXIT_USAGE;
}
