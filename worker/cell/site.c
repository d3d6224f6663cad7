#include "worker/cell/site.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "common/digest.h"
#include "common/log.h"
#include "worker/cell/filter.h"
#include "worker/cell/root.h"

static int new_mount_namespace(struct fault *fault)
{
    int fd = unshare(CLONE_NEWNS) < 0 ? -1 : open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    return fd < 0 ? FAULT_ERRNO(fault, "sandbox", "cannot make a mount namespace") : fd;
}

static int make_namespaces(struct site *site, struct fault *fault)
{
    if ((site->home = new_mount_namespace(fault)) < 0)
        return -1;
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot keep mounts from the host");
    if ((site->base = new_mount_namespace(fault)) < 0)
        return -1;
    int verdict = root_enter(site->post->settings.image, site->post->uid, fault);
    if (setns(site->home, CLONE_NEWNS) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot return to the worker's mount namespace");
    return verdict;
}

static int take_slot(struct site *site, struct fault *fault)
{
    const struct post *post = site->post;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(post->cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot run on CPU %d", post->cpu);
    /* A predecessor's process that cannot be killed must not keep this worker from starting. */
    const char *prefix = arena_printf(&site->arena, "w%d-", post->index);
    if (cgroup_tree_clear(&post->cgroups, prefix, fault) < 0)
        LOG_WARNING("worker.leftover", "worker", post->name, "message", fault->message);
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *name = arena_printf(&site->arena, "%s%.8s", prefix, token);
    return cgroup_create(&site->slot, &post->cgroups, name, post->cpu, NULL, fault);
}

int site_open(struct site *site, const struct post *post, struct fault *fault)
{
    *site = (struct site){.post = post, .home = -1, .base = -1};
    site->environment = root_environment(&site->arena, &post->settings);
    if (make_namespaces(site, fault) < 0 || take_slot(site, fault) < 0)
        return -1;
    return filter_compile(&site->filter, fault);
}

void site_close(struct site *site)
{
    cgroup_remove(&site->slot);
    close_fd(&site->home);
    close_fd(&site->base);
    buffer_free(&site->filter);
    arena_free(&site->arena);
}
