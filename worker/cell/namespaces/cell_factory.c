#include "worker/cell/namespaces/cell_factory.h"

#include <sched.h>

#include "common/base/digest.h"
#include "common/base/log.h"
#include "worker/cell/confinement/filter.h"
#include "worker/cell/confinement/root.h"
#include "worker/cell/gvisor/bundle.h"
#include "worker/cell/gvisor/users.h"

static int take_slot(struct cell_factory *factory, struct fault *fault)
{
    const struct cell_config *config = factory->config;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(config->cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot run on CPU %d", config->cpu);
    /* A predecessor's process that cannot be killed must not keep this worker from starting. */
    const char *prefix = arena_printf(&factory->arena, "w%d-", config->index);
    if (cgroup_tree_clear(&config->host->cgroups, prefix, fault) < 0)
        LOG_WARNING("worker.leftover", "worker", config->worker, "message", fault->message);
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *name = arena_printf(&factory->arena, "%s%.8s", prefix, token);
    return cgroup_create(&factory->slot, &config->host->cgroups, name, config->cpu, NULL, fault);
}

void cell_factory_make_disk(struct cell_factory *factory, const struct limits *limits)
{
    const struct cell_config *config = factory->config;
    int64_t megabytes = max_of(factory->disk.megabytes, limits->disk_mb);
    int64_t inodes = max_of(factory->disk.inodes, confine_inodes(limits));
    struct fault fault;
    disk_close(&factory->disk);
    if (disk_open(&factory->disk, config->settings->disk_dir, megabytes, inodes, &fault) == 0) {
        if (factory->disk_failed_ms)
            LOG_INFO("worker.has_disk", "worker", config->worker);
        factory->disk_failed_ms = 0;
        return;
    }
    fault_append(&fault, "; what runs write counts as their memory");
    if (!factory->disk_failed_ms)
        LOG_WARNING("worker.no_disk", "worker", config->worker, "message", fault.message);
    factory->disk_failed_ms = monotonic_ms();
}

int cell_factory_open(struct cell_factory *factory, const struct cell_config *config,
                      struct fault *fault)
{
    *factory = (struct cell_factory){
        .config = config, .home = -1, .users = -1, .disk = DISK_NONE, .layers.dir = -1};
    factory->policy = (struct confine_policy){
        .uid = config->uid,
        .limits = &config->settings->limits,
        .base = -1,
        .environment = root_environment(&factory->arena, config->settings),
        .init_joins_slot = !config->host->cgroups.unified,
    };
    bool uses_gvisor = settings_use_gvisor(config->settings);
    uid_t seen_uid = uses_gvisor ? bundle_guest_uid(config->settings) : config->uid;
    if (uses_gvisor && (factory->users = users_make_namespace(seen_uid, config->uid, fault)) < 0)
        return -1;
    if (root_make_base(config->settings->image, seen_uid, &factory->home, &factory->policy.base,
                       fault) < 0 ||
        take_slot(factory, fault) < 0 || kept_layers_open(&factory->layers, config->uid, fault) < 0)
        return -1;
    if (config->settings->disk_enabled)
        cell_factory_make_disk(factory, &config->settings->limits);
    if (cgroup_open_entrances(&factory->slot, &factory->policy.slot) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot open the worker's cgroup");
    if (filter_compile_reaper(&factory->policy.reaper_filter, fault) < 0)
        return -1;
    return filter_compile(&factory->policy.filter, fault);
}

void cell_factory_close(struct cell_factory *factory)
{
    cgroup_close_entrances(&factory->policy.slot);
    cgroup_remove(&factory->slot);
    disk_close(&factory->disk);
    kept_layers_close(&factory->layers);
    close_fd(&factory->home);
    close_fd(&factory->users);
    close_fd(&factory->policy.base);
    buffer_free(&factory->policy.filter);
    buffer_free(&factory->policy.reaper_filter);
    arena_free(&factory->arena);
}
