#include "worker/cell/namespaces/cgroup.h"

#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "common/base/io.h"

static int dir_of(const struct cgroup *cgroup, enum controller controller)
{
    return cgroup->dirs[cgroup->tree->hierarchy[controller]];
}

static bool belongs_in(const struct cgroup_tree *tree, int hierarchy, bool is_cell)
{
    bool per_cell = hierarchy == tree->hierarchy[CONTROLLER_MEMORY] ||
                    hierarchy == tree->hierarchy[CONTROLLER_PIDS] ||
                    hierarchy == tree->hierarchy[CONTROLLER_CPUACCT];
    return is_cell ? per_cell : !per_cell || hierarchy == tree->hierarchy[CONTROLLER_CPUSET];
}

static int pin(const struct cgroup *cgroup, int cpu)
{
    int dir = dir_of(cgroup, CONTROLLER_CPUSET);
    if (dir < 0)
        return 0;
    if (!cgroup->tree->unified && (cgroup_tree_inherit(dir, "cpuset.mems") < 0))
        return -1;
    return io_put(dir, "cpuset.cpus", "%d", cpu);
}

/* v1 counts socket buffers apart, and only once they have a limit. Not every kernel can. */
static void limit_sockets_v1(int dir, int64_t megabytes)
{
    io_put(dir, "memory.kmem.tcp.limit_in_bytes", "%" PRId64, megabytes * MB / 8);
}

/* Without swap accounting, a swappiness of 0 keeps the cgroup out of swap. */
static int limit_swap_v1(int dir, int64_t megabytes)
{
    int verdict = io_put(dir, "memory.memsw.limit_in_bytes", "%" PRId64, megabytes * MB);
    return verdict < 0 && errno == ENOENT ? 0 : verdict;
}

static int watch_memory_v1(struct cgroup *cgroup, int dir, int64_t megabytes)
{
    AUTO_CLOSE int control = openat(dir, "memory.oom_control", O_RDONLY | O_CLOEXEC);
    cgroup->oom_events = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    limit_sockets_v1(dir, megabytes);
    if (control < 0 || cgroup->oom_events < 0 || io_put(dir, "memory.swappiness", "0") < 0)
        return -1;
    return io_put(dir, "cgroup.event_control", "%d %d", cgroup->oom_events, control);
}

static int watch_memory_v2(int dir)
{
    struct sysinfo host;
    if (io_put(dir, "memory.swap.max", "0") < 0 && (sysinfo(&host) < 0 || host.totalswap))
        return -1;
    return io_put(dir, "memory.oom.group", "1");
}

int cgroup_limit_memory(const struct cgroup *cgroup, int64_t megabytes)
{
    int dir = dir_of(cgroup, CONTROLLER_MEMORY);
    if (cgroup->tree->unified)
        return io_put(dir, "memory.max", "%" PRId64, megabytes * MB);
    if (io_put(dir, "memory.limit_in_bytes", "%" PRId64, megabytes * MB) < 0)
        return -1;
    return limit_swap_v1(dir, megabytes);
}

int cgroup_raise_memory(const struct cgroup *cgroup, int64_t megabytes)
{
    int dir = dir_of(cgroup, CONTROLLER_MEMORY);
    if (!cgroup->tree->unified) {
        limit_sockets_v1(dir, megabytes);
        /* The limit on memory may never be above that on memory and swap together. */
        if (limit_swap_v1(dir, megabytes) < 0)
            return -1;
    }
    return cgroup_limit_memory(cgroup, megabytes);
}

int cgroup_limit_processes(const struct cgroup *cgroup, int64_t processes)
{
    /* The init is one more. */
    return io_put(dir_of(cgroup, CONTROLLER_PIDS), "pids.max", "%" PRId64, processes + 1);
}

static int apply_limits(struct cgroup *cgroup, const struct limits *limits, struct fault *fault)
{
    int memory = dir_of(cgroup, CONTROLLER_MEMORY);
    if (cgroup_limit_memory(cgroup, limits->memory_mb) < 0 ||
        (cgroup->tree->unified ? watch_memory_v2(memory)
                               : watch_memory_v1(cgroup, memory, limits->memory_mb)) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot limit the memory and swap of a cgroup");
    if (cgroup_limit_processes(cgroup, limits->processes) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot limit the processes of a cgroup");
    return 0;
}

int cgroup_create(struct cgroup *cgroup, const struct cgroup_tree *tree, const char *name, int cpu,
                  const struct limits *limits, struct fault *fault)
{
    *cgroup = (struct cgroup){.tree = tree, .oom_events = -1};
    strlcpy(cgroup->name, name, sizeof cgroup->name);
    for (int i = 0; i < CONTROLLER_COUNT; i++)
        cgroup->dirs[i] = -1;
    for (int i = 0; i < tree->count; i++) {
        if (!belongs_in(tree, i, limits))
            continue;
        AUTO_FREE char *path = must_format("%s/%s", tree->paths[i], name);
        if (mkdir(path, 0755) < 0 || (cgroup->dirs[i] = io_open_dir(AT_FDCWD, path)) < 0)
            return FAULT_ERRNO(fault, "sandbox", "cannot create the cgroup %s", path);
    }
    if (pin(cgroup, cpu) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot pin a cgroup to CPU %d", cpu);
    return limits ? apply_limits(cgroup, limits, fault) : 0;
}

void cgroup_remove(struct cgroup *cgroup)
{
    if (!cgroup->tree)
        return;
    close_fd(&cgroup->oom_events);
    for (int i = 0; i < cgroup->tree->count; i++) {
        if (cgroup->dirs[i] < 0)
            continue;
        AUTO_FREE char *path = must_format("%s/%s", cgroup->tree->paths[i], cgroup->name);
        close_fd(&cgroup->dirs[i]);
        rmdir(path);
    }
    cgroup->tree = NULL;
}

/* On v1, moving the one thread is enough, and takes no machine-wide lock. */
static const char *entrance(const struct cgroup *cgroup)
{
    return cgroup->tree->unified ? "cgroup.procs" : "tasks";
}

int cgroup_open_entrances(const struct cgroup *cgroup, struct cgroup_entrances *entrances)
{
    _Static_assert((int)CONTROLLER_COUNT <= CONFINE_MAX_ENTRANCES, "one for each hierarchy");
    entrances->count = 0;
    for (int i = 0; i < cgroup->tree->count; i++) {
        if (cgroup->dirs[i] < 0)
            continue;
        int fd = openat(cgroup->dirs[i], entrance(cgroup), O_WRONLY | O_CLOEXEC);
        if (fd < 0)
            return -1;
        entrances->fds[entrances->count++] = fd;
    }
    return 0;
}

void cgroup_close_entrances(struct cgroup_entrances *entrances)
{
    while (entrances->count)
        close_fd(&entrances->fds[--entrances->count]);
}

/* The number that follows `label` in a file, or -1. */
static int64_t read_number(const struct cgroup *cgroup, enum controller controller,
                           const char *file, const char *label)
{
    char text[512];
    AUTO_CLOSE int fd = openat(dir_of(cgroup, controller), file, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    if (size <= 0)
        return -1;
    text[size] = '\0';
    const char *found = strstr(text, label);
    return found ? strtoll(found + strlen(label), NULL, 10) : -1;
}

int64_t cgroup_count_processes(const struct cgroup *cgroup)
{
    return read_number(cgroup, CONTROLLER_PIDS, "pids.current", "");
}

int64_t cgroup_memory_bytes(const struct cgroup *cgroup)
{
    const char *file = cgroup->tree->unified ? "memory.current" : "memory.usage_in_bytes";
    return read_number(cgroup, CONTROLLER_MEMORY, file, "");
}

bool cgroup_is_busy(const struct cgroup *cgroup)
{
    AUTO_BUFFER struct buffer list = {0};
    io_read_file(dir_of(cgroup, CONTROLLER_PIDS), "cgroup.procs", &list, MB);
    for (char *rest = list.data, *pid; (pid = strsep(&rest, "\n")) && *pid;) {
        AUTO_FREE char *path = must_format("/proc/%s/stat", pid);
        AUTO_BUFFER struct buffer status = {0};
        io_read_file(AT_FDCWD, path, &status, MB);
        if (strstr(buffer_text(&status), ") R "))
            return true;
    }
    return false;
}

void cgroup_measure(const struct cgroup *cgroup, struct cgroup_usage *usage)
{
    const enum controller memory = CONTROLLER_MEMORY;
    if (cgroup->tree->unified) {
        usage->cpu_us = read_number(cgroup, CONTROLLER_CPU, "cpu.stat", "usage_usec ");
        usage->peak_bytes = read_number(cgroup, memory, "memory.peak", "");
        if (usage->peak_bytes < 0) /* before Linux 5.19 */
            usage->peak_bytes = read_number(cgroup, memory, "memory.current", "");
        usage->ran_out = read_number(cgroup, memory, "memory.events", "\noom_kill ") > 0;
        return;
    }
    eventfd_t events;
    usage->cpu_us = read_number(cgroup, CONTROLLER_CPUACCT, "cpuacct.usage", "") / 1000;
    usage->peak_bytes = read_number(cgroup, memory, "memory.max_usage_in_bytes", "");
    usage->ran_out = eventfd_read(cgroup->oom_events, &events) == 0;
}
