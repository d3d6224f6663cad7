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
#include "worker/privileges/allow_lists.h"
#include "worker/privileges/capabilities.h"
#include "worker/privileges/clerk_root.h"
#include "worker/privileges/store_mount.h"
#include "worker/runtimes/image.h"
#include "worker/runtimes/templates.h"

static int load_allow_list(enum allow_list list, struct fault *fault)
{
    AUTO_CLOSE int listener = -1;
    if (allow_lists_load(list, &listener, fault) < 0)
        return -1;
    if (listener >= 0 && link_send_listener(CHILD_LINK_FD, listener) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot give the node the listener of its allow-list");
    return 0;
}

static int load_cell_builders_list(const struct child_config *config, enum allow_list list,
                                   struct fault *fault)
{
    return load_allow_list(settings_use_gvisor(&config->settings) ? ALLOW_LIST_ABOVE_GVISOR : list,
                           fault);
}

static int open_store(const struct child_config *config, struct fault *fault)
{
    int store = io_open_dir(AT_FDCWD, config->store);
    return store < 0 ? FAULT_ERRNO(fault, "storage", "cannot open the store %s", config->store)
                     : store;
}

static int play_clerk(const struct child_config *config, struct fault *fault)
{
    keep_freed_memory();
    AUTO_ARENA struct arena arena = {0};
    const struct value *image = image_describe(&arena, &config->settings, fault);
    AUTO_CLOSE int store = image ? open_store(config, fault) : -1;
    if (store < 0)
        return -1;
    bool is_confined = clerk_root_enter(store, config->store, fault) == 0 &&
                       load_allow_list(ALLOW_LIST_CLERK, fault) == 0;
    int verdict = is_confined ? serve_jobs(config, image, store, NULL, fault) : -1;
    clerk_root_finish();
    return verdict;
}

static struct cell_kind describe_kind(enum template_id id, const struct settings *settings)
{
    const struct template_row *row = templates_row(id);
    bool has_link = (int)id < templates_kept(settings->python_preload);
    return (struct cell_kind){
        .name = row->name,
        .link = has_link ? CHILD_FIRST_TEMPLATE_FD + (int)id : -1,
        .command = row->command,
        .spare_cells = has_link || id >= TEMPLATE_COUNT ? row->spare_cells : 0,
        .on_demand = row->on_demand,
        .fallback = row->fallback,
        .least_memory_mb = row->least_memory_mb,
        .least_processes = row->least_processes,
    };
}

static int play_worker(const struct child_config *config, struct fault *fault)
{
    struct cell_kind kinds[TEMPLATE_KINDS];
    for (enum template_id id = 0; id < TEMPLATE_KINDS; id++)
        kinds[id] = describe_kind(id, &config->settings);
    struct cell_config cells = {
        .settings = &config->settings,
        .host = &config->host,
        .worker = config->name,
        .index = config->index,
        .cpu = config->cpu,
        .uid = config->uid,
        .kinds = kinds,
        .kind_count = TEMPLATE_KINDS,
    };
    AUTO_ARENA struct arena arena = {0};
    const struct value *image = image_describe(&arena, &config->settings, fault);
    if (!image || load_cell_builders_list(config, ALLOW_LIST_WORKER, fault) < 0)
        return -1;
    struct cell_pool *pool = cell_pool_open(&cells, fault);
    if (!pool)
        return -1;
    /* Only now, in the mount namespace that the pool has made. */
    AUTO_CLOSE int store =
        store_mount_without_links(config->store, fault) < 0 ? -1 : open_store(config, fault);
    int verdict = store < 0 ? -1 : serve_jobs(config, image, store, pool, fault);
    cell_pool_close(pool);
    return verdict;
}

static int play_template(const struct child_config *config, struct fault *fault)
{
    if (privileges_keep(CAPABILITIES_OF_WORKER, CAPABILITIES_OF_PYTHON, fault) < 0 ||
        load_cell_builders_list(config, ALLOW_LIST_TEMPLATE, fault) < 0)
        return -1;
    /* Python takes over the link's number, and the node need not hear from it again. */
    int link = fcntl(CHILD_LINK_FD, F_DUPFD_CLOEXEC, CHILD_FIRST_TEMPLATE_FD + 1);
    cell_pool_become_template(&config->settings, config->uid, templates_row(config->index)->name,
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
        /* It has the node's limit already, unless a sanitizer has lowered that. */
        if (privileges_forbid_core_dumps(&fault) == 0 && roles[i].play(&config, &fault) == 0)
            return EXIT_SUCCESS;
        link_send(CHILD_LINK_FD, &(struct message){MESSAGE_FAILED, .reason = fault.message});
        return EXIT_FAILURE;
    }
    fputs("sandpool-worker: only a node can use --role\n", stderr);
    return EXIT_USAGE;
}
