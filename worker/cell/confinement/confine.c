#include "worker/cell/confinement/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/cell/confinement/root.h"

#define HIDDEN "/run/" CONFINE_HIDDEN

enum { SPARE_INODES = 100000, MOVED_FD = 10, STACK_BYTES = 256 * 1024 };

static int copy_base(struct confinement *cell)
{
    return setns(cell->policy->base, CLONE_NEWNS) < 0 ? -1 : unshare(CLONE_NEWNS);
}

static int mount_proc(struct confinement *cell)
{
    /* These describe the host, and no runtime needs them. */
    static const char *const masked[] = {"/proc/cmdline", "/proc/config.gz",  "/proc/kallsyms",
                                         "/proc/modules", "/proc/interrupts", "/proc/diskstats",
                                         "/proc/keys"};
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(masked); i++)
        if (mount("/dev/null", masked[i], NULL, MS_BIND, NULL) < 0 && errno != ENOENT)
            return -1;
    return 0;
}

int confine_mount_scratch(const char *path, mode_t mode, const struct limits *limits)
{
    char options[128];
    snprintf(options, sizeof options, "mode=%o,size=%" PRId64 "m,nr_inodes=%" PRId64, mode,
             limits->memory_mb, limits->workspace_files * 2 + SPARE_INODES);
    return mount("scratch", path, "tmpfs", MS_NOSUID | MS_NODEV, options);
}

/* One tmpfs holds every writable folder, so one size caps them all. */
static int mount_scratch(struct confinement *cell)
{
    static const struct {
        const char *path, *shown_at;
        mode_t mode;
        bool owned;
    } folders[] = {
        {CELL_JOB_FOLDER, NULL, 0755, true},
        {"/run/home", NULL, 0755, true},
        {HIDDEN, NULL, 0700, false},
        {HIDDEN "/sandbox", "/sandbox", 0755, true},
        {HIDDEN "/tmp", "/tmp", 01777, false},
        {HIDDEN "/shm", "/dev/shm", 01777, false},
        {HIDDEN "/skills", "/skills", 0755, false},
    };
    uid_t uid = cell->policy->uid;
    if (confine_mount_scratch("/run", 0755, cell->policy->limits) < 0)
        return -1;
    umask(0);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *path = folders[i].path, *shown_at = folders[i].shown_at;
        if (mkdir(path, folders[i].mode) < 0 || (folders[i].owned && chown(path, uid, uid) < 0) ||
            (shown_at && mount(path, shown_at, NULL, MS_BIND, NULL) < 0))
            return -1;
    }
    return mount(NULL, "/skills", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV,
                 NULL);
}

static int name_host(struct confinement *cell)
{
    return sethostname("sandbox", strlen("sandbox")) < 0 ? -1 : setdomainname("", 0);
}

static int raise_loopback(struct confinement *cell)
{
    AUTO_CLOSE int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};
    return probe < 0 ? -1 : ioctl(probe, SIOCSIFFLAGS, &request);
}

static int join(const struct cgroup_entrances *cgroup)
{
    for (int i = 0; i < cgroup->count; i++)
        if (write(cgroup->fds[i], "0", 1) < 0)
            return -1;
    return 0;
}

static int join_cgroups(struct confinement *cell)
{
    if ((cell->policy->init_joins_slot && join(&cell->policy->slot) < 0) || join(&cell->cgroup) < 0)
        return -1;
    return unshare(CLONE_NEWCGROUP);
}

static int keep_own_descriptors(struct confinement *cell)
{
    int *fds = cell->fds;
    for (int i = 0; i <= CELL_STATUS_FD; i++)
        if (fds[i] <= CELL_STATUS_FD && (fds[i] = fcntl(fds[i], F_DUPFD, MOVED_FD)) < 0)
            return -1;
    for (int i = 0; i <= CELL_STATUS_FD; i++)
        if ((fds[i] = dup2(fds[i], i)) < 0)
            return -1;
    return (int)syscall(SYS_close_range, CELL_STATUS_FD + 1, ~0U, 0);
}

static int reset_process(struct confinement *cell)
{
    return setsid() < 0 ? -1 : root_reset_process();
}

/* Through system calls, since libc's wrappers rely on thread state that clone() leaves stale. */
static int drop_privileges(struct confinement *cell)
{
    int capability = 0;
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    uid_t uid = cell->policy->uid;
    if (errno != EINVAL || syscall(SYS_setgroups, 0, NULL) < 0 ||
        syscall(SYS_setresgid, uid, uid, uid) < 0 || syscall(SYS_setresuid, uid, uid, uid) < 0)
        return -1;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {0};
    return syscall(SYS_capset, &header, none) < 0 ? -1 : prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static int load_filter(struct confinement *cell)
{
    const struct buffer *bytes = &cell->policy->filter;
    struct sock_fprog program = {(unsigned short)(bytes->size / sizeof(struct sock_filter)),
                                 (struct sock_filter *)bytes->data};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

/* This also parts with the worker's memory, with its traces of earlier jobs. */
static int execute_init(struct confinement *cell)
{
    char *words[] = {"init", cell->spawns ? CELL_SPAWN : NULL, NULL};
    return execve(CELL_ASSETS "/init", words, cell->policy->environment);
}

static const struct {
    const char *purpose;
    int (*take)(struct confinement *);
} steps[] = {
    {"copy the root file system", copy_base},
    {"mount /proc", mount_proc},
    {"mount the writable folders", mount_scratch},
    {"set the host name", name_host},
    {"bring up the loopback interface", raise_loopback},
    {"join the cgroups", join_cgroups},
    {"set up the descriptors", keep_own_descriptors},
    {"set resource limits", reset_process},
    {"drop privileges", drop_privileges},
    {"load the seccomp filter", load_filter},
    {"execute the init", execute_init},
};

static int become_init(void *confinement)
{
    struct confinement cell = *(const struct confinement *)confinement;
    size_t step = 0;
    while (steps[step].take(&cell) == 0)
        step++;
    char report[256];
    int size = snprintf(report, sizeof report, "%c%s: %s", CELL_FAILED, steps[step].purpose,
                        strerror(errno));
    return write(cell.fds[CELL_CONTROL_FD], report, (size_t)size) < 0 ? 2 : 1;
}

/*
 * The child borrows the worker's memory until it executes the init, which saves copying that and
 * faulting it back in. The sanitizer cannot follow a borrowed stack.
 */
#ifdef __SANITIZE_ADDRESS__
#define BORROW_MEMORY 0
#else
#define BORROW_MEMORY (CLONE_VM | CLONE_VFORK)
#endif

pid_t confine_start(const struct confinement *confinement, int *pidfd)
{
    static max_align_t stack[STACK_BYTES / sizeof(max_align_t)];
    int flags = CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_PIDFD | SIGCHLD;
    return clone(become_init, stack + COUNT_OF(stack), flags | BORROW_MEMORY, (void *)confinement,
                 pidfd);
}
