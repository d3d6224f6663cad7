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
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/protocol/path.h"

#define HIDDEN "/run/" CONFINE_HIDDEN

enum { SPARE_INODES = 100000, MOVED_FD = 10, STACK_BYTES = 256 * 1024 };
/* High enough that a program's files are numbered from 3, as they are in a new process. */
enum { RUNNER_CONTROL_FD = 255 };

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

int64_t confine_inodes(const struct limits *limits)
{
    return limits->workspace_files * 2 + SPARE_INODES;
}

int confine_mount_scratch(const char *path, mode_t mode, const struct limits *limits)
{
    char options[128];
    snprintf(options, sizeof options, "mode=%o,size=%" PRId64 "m,nr_inodes=%" PRId64, mode,
             limits->memory_mb, confine_inodes(limits));
    return mount("scratch", path, "tmpfs", MS_NOSUID | MS_NODEV, options);
}

int confine_resize_scratch(int root, const struct limits *limits)
{
    /* From linux/mount.h, which clashes with sys/mount.h in some versions of libc. */
    enum { PICK_CLOEXEC = 1, PICK_EMPTY_PATH = 8, SET_STRING = 1, RECONFIGURE = 7 };
    AUTO_FREE char *size = must_format("%" PRId64 "m", limits->memory_mb);
    AUTO_FREE char *inodes = must_format("%" PRId64, confine_inodes(limits));
    AUTO_CLOSE int options = (int)syscall(SYS_fspick, root, "", PICK_CLOEXEC | PICK_EMPTY_PATH);
    if (options < 0 || syscall(SYS_fsconfig, options, SET_STRING, "size", size, 0) < 0 ||
        syscall(SYS_fsconfig, options, SET_STRING, "nr_inodes", inodes, 0) < 0)
        return -1;
    return (int)syscall(SYS_fsconfig, options, RECONFIGURE, NULL, NULL, 0);
}

struct writable_folder {
    const char *path, *shown_at;
    mode_t mode;
    bool owned;
    int on_disk; /* a mount to show instead, or -1 */
};

static int make_writable(const struct writable_folder *folder, uid_t uid)
{
    if (folder->on_disk >= 0)
        return (int)syscall(SYS_move_mount, folder->on_disk, "", AT_FDCWD, folder->shown_at,
                            CONFINE_MOVE_FROM_FD);
    if (mkdir(folder->path, folder->mode) < 0 ||
        (folder->owned && chown(folder->path, uid, uid) < 0))
        return -1;
    return folder->shown_at ? mount(folder->path, folder->shown_at, NULL, MS_BIND, NULL) : 0;
}

/* One tmpfs holds every writable folder that is not on the disk, so one size caps them all. */
static int mount_scratch(struct confinement *cell)
{
    const struct writable_folder folders[] = {
        {CELL_JOB_FOLDER, NULL, 0755, true, -1},
        {CELL_HOME, NULL, 0755, true, -1},
        {HIDDEN, NULL, 0700, false, -1},
        {HIDDEN "/sandbox", "/sandbox", 0755, true, cell->disk.workspace},
        {HIDDEN "/tmp", "/tmp", 01777, false, cell->disk.tmp},
        {HIDDEN "/shm", "/dev/shm", 01777, false, -1},
        {HIDDEN "/skills", "/skills", 0755, false, -1},
    };
    if (confine_mount_scratch("/run", 0755, cell->policy->limits) < 0)
        return -1;
    umask(0);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (make_writable(&folders[i], cell->policy->uid) < 0)
            return -1;
    return mount(NULL, "/skills", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV,
                 NULL);
}

/* Not links, which `find`, `du`, `tar` and `cp -r` would take for the thing itself. */
int confine_mount_aliases(void)
{
    static const char *const aliases[] = {PATH_ALIASES};
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (mount(PATH_WORKSPACE, aliases[i], NULL, MS_BIND, NULL) < 0)
            return -1;
    return 0;
}

static int mount_aliases(struct confinement *cell)
{
    return confine_mount_aliases();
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

static int join_slot(struct confinement *cell)
{
    return join(&cell->policy->slot);
}

static int join_slot_if_asked(struct confinement *cell)
{
    return cell->policy->init_joins_slot ? join_slot(cell) : 0;
}

static int join_cgroup(struct confinement *cell)
{
    return join(&cell->cgroup);
}

static int make_cgroup_namespace(struct confinement *cell)
{
    return unshare(CLONE_NEWCGROUP);
}

/* A runner is born in the PID namespace. */
static int join_namespaces(struct confinement *cell)
{
    return setns(cell->init,
                 CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP);
}

static int volunteer_for_oom_kill(struct confinement *cell)
{
    AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    return score < 0 || write(score, CELL_OOM_SCORE, strlen(CELL_OOM_SCORE)) < 0 ? -1 : 0;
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
    /* gVisor refuses a higher number. */
    return (int)syscall(SYS_close_range, CELL_STATUS_FD + 1, INT32_MAX, 0);
}

/* The status pipe is for a runner's parent to write to. */
static int put_control_aside(struct confinement *cell)
{
    if (dup3(CELL_CONTROL_FD, RUNNER_CONTROL_FD, O_CLOEXEC) < 0)
        return -1;
    cell->fds[CELL_CONTROL_FD] = RUNNER_CONTROL_FD;
    return close(CELL_CONTROL_FD) < 0 ? -1 : close(CELL_STATUS_FD);
}

static int start_session(struct confinement *cell)
{
    return setsid() < 0 ? -1 : 0;
}

/* Sets resource limits, the umask and signals, so that none depends on how the node was started. */
static int reset_process(struct confinement *cell)
{
    static const struct {
        int resource;
        rlim_t soft, hard;
    } limits[] = {
        {RLIMIT_CORE, 1, 1}, /* unlike 0, this also stops a dump that is piped to a helper */
        {RLIMIT_NOFILE, 1024, 4096},
        {RLIMIT_STACK, 8 * MB, RLIM_INFINITY},
        {RLIMIT_MEMLOCK, 64 * KB, 64 * KB},
        {RLIMIT_NICE, 0, 0},
        {RLIMIT_RTPRIO, 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit old;
        getrlimit(limits[i].resource, &old);
        struct rlimit limit = old;
        limit.rlim_max = limit.rlim_max < limits[i].hard ? limit.rlim_max : limits[i].hard;
        limit.rlim_cur = limit.rlim_max < limits[i].soft ? limit.rlim_max : limits[i].soft;
        /* gVisor refuses to set some, even to what they are. */
        if (memcmp(&limit, &old, sizeof old) != 0 && setrlimit(limits[i].resource, &limit) < 0)
            return -1;
    }
    umask(022);
    /* Directly, because libc refuses for the two signals that it reserves. */
    const uint64_t default_action[4] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    sigset_t none;
    sigemptyset(&none);
    return sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The process keeps the capabilities that it has, but no program that it executes gets any. */
static int forbid_new_privileges(struct confinement *cell)
{
    unsigned long capability = 0;
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    return errno != EINVAL ? -1 : prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

/* Ids change through system calls: libc's wrappers rely on thread state that clone() leaves stale.
 */
static int leave_groups(struct confinement *cell)
{
    return (int)syscall(SYS_setgroups, 0, NULL);
}

static int change_user(struct confinement *cell)
{
    uid_t uid = cell->policy->uid;
    /* To the kernel, -1 means "no change". */
    if (uid == 0 || uid == (uid_t)-1) {
        errno = EINVAL;
        return -1;
    }
    return syscall(SYS_setresgid, uid, uid, uid) < 0 ? -1
                                                     : (int)syscall(SYS_setresuid, uid, uid, uid);
}

/* A change of user leaves the inheritable set. Emptying that empties the ambient set too. */
static int drop_capabilities(struct confinement *cell)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {0};
    return (int)syscall(SYS_capset, &header, none);
}

/* A change of user clears this flag, which leaves /proc/self to root. */
static int become_dumpable(struct confinement *cell)
{
    return prctl(PR_SET_DUMPABLE, 1);
}

static int load(const struct buffer *bytes)
{
    struct sock_fprog program = {(unsigned short)(bytes->size / sizeof(struct sock_filter)),
                                 (struct sock_filter *)bytes->data};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static int load_filter(struct confinement *cell)
{
    return load(&cell->policy->filter);
}

static int load_init_filter(struct confinement *cell)
{
    return load(cell->spawns ? &cell->policy->filter : &cell->policy->reaper_filter);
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
    unsigned stages;
} steps[] = {
    {"copy the root file system", copy_base, CONFINE_INIT | CONFINE_RUNSC_ROOT},
    {"mount /proc", mount_proc, CONFINE_INIT | CONFINE_BEFORE_PYTHON},
    {"mount the writable folders", mount_scratch, CONFINE_INIT | CONFINE_RUNSC},
    {"mount the workspace under its other names", mount_aliases, CONFINE_INIT | CONFINE_RUNSC},
    {"set the host name", name_host, CONFINE_INIT | CONFINE_BEFORE_PYTHON | CONFINE_RUNSC},
    {"bring up the loopback interface", raise_loopback, CONFINE_INIT},
    {"join the worker's cgroup", join_slot_if_asked, CONFINE_INIT | CONFINE_RUNSC},
    {"join the worker's cgroup", join_slot, CONFINE_FORK},
    /* Before the cgroup namespace, from inside which the old cgroup could not be left. */
    {"join the cgroups", join_cgroup, CONFINE_INIT | CONFINE_RUNNER | CONFINE_RUNSC},
    {"make a cgroup namespace", make_cgroup_namespace, CONFINE_INIT | CONFINE_RUNSC},
    {"join the namespaces", join_namespaces, CONFINE_RUNNER},
    {"set oom_score_adj", volunteer_for_oom_kill, CONFINE_RUNNER},
    {"set up the descriptors", keep_own_descriptors, CONFINE_INIT | CONFINE_RUNNER | CONFINE_GUEST},
    {"move the control socket", put_control_aside, CONFINE_RUNNER},
    {"start a session", start_session,
     CONFINE_INIT | CONFINE_RUNNER | CONFINE_RUNSC | CONFINE_GUEST},
    {"set resource limits", reset_process, CONFINE_INIT | CONFINE_BEFORE_PYTHON | CONFINE_GUEST},
    {"forbid new privileges", forbid_new_privileges,
     CONFINE_INIT | CONFINE_TEMPLATE | CONFINE_GUEST},
    {"leave the groups", leave_groups, CONFINE_INIT | CONFINE_TEMPLATE | CONFINE_GUEST},
    {"change user", change_user, CONFINE_INIT | CONFINE_RUNNER | CONFINE_GUEST},
    {"drop capabilities", drop_capabilities, CONFINE_INIT | CONFINE_RUNNER | CONFINE_GUEST},
    {"become dumpable", become_dumpable, CONFINE_RUNNER | CONFINE_GUEST},
    {"load the seccomp filter", load_filter, CONFINE_RUNNER | CONFINE_GUEST},
    {"load the seccomp filter", load_init_filter, CONFINE_INIT},
    {"execute the init", execute_init, CONFINE_INIT},
};

const char *confine_take_steps(enum confine_stage stage, struct confinement *cell)
{
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if ((steps[i].stages & stage) && steps[i].take(cell) < 0)
            return steps[i].purpose;
    return NULL;
}

int confine_report_failure(int control, const char *purpose, const char *cause)
{
    char report[512];
    snprintf(report, sizeof report, "%c%s: %s", CELL_FAILED, purpose, cause);
    return write(control, report, strlen(report)) < 0 ? -1 : 0;
}

/* Its last step returns only if it fails. */
static int become_init(void *confinement)
{
    struct confinement cell = *(const struct confinement *)confinement;
    const char *failed = cell.take_steps ? cell.take_steps(&cell, cell.context)
                                         : confine_take_steps(CONFINE_INIT, &cell);
    return confine_report_failure(cell.fds[CELL_CONTROL_FD], failed, strerror(errno)) < 0 ? 2 : 1;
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
