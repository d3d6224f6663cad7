#include "worker/privileges/allow_lists.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/log.h"
#include "worker/cell/confinement/filter.h"

/* Each list has every spelling that x86-64, arm64 and some version of glibc use for a call. */
static const char *const clerk_calls[] = {
    /* The store's files. Absent on purpose: all that changes a mode or an owner, or makes a node */
    "read write writev pread64 pwrite64 lseek close fstat newfstatat statx fstatfs faccessat",
    "faccessat2 getdents64 mkdirat renameat renameat2 linkat symlinkat readlinkat unlinkat",
    "utimensat ftruncate fallocate fsync fdatasync sync_file_range",
    /* The link to the node, the only socket that it will ever have */
    "recvfrom sendmsg poll ppoll",
    /* Memory; qsort asks how much the machine has */
    "brk mmap munmap mremap mprotect madvise sysinfo futex",
    "clock_gettime gettimeofday time clock_nanosleep restart_syscall getrandom",
    /* Ending, which abort() does by a signal */
    "exit exit_group getpid gettid rt_sigaction rt_sigprocmask rt_sigreturn",
#ifdef __SANITIZE_ADDRESS__
    "open stat readlink ioctl sigaltstack sched_yield sched_getaffinity nanosleep prlimit64 "
    "getrlimit pipe pipe2",
#endif
};

/* Beyond a cell's calls, which both must allow because cells inherit their filters. */
static const char *const template_calls[] = {
    /* Building the root folder, and entering a cell */
    "mount umount2 pivot_root unshare setns sethostname setdomainname",
    /* Giving up privileges */
    "setgroups capset",
    /* What a cell may do only with certain arguments, or to no effect */
    "clone clone3 ioctl socket socketpair setrlimit prlimit64 fsync fdatasync",
    /* Numerical libraries place their memory while they load */
    "mbind get_mempolicy",
};

static const char *const worker_calls[] = {
    /* Giving a parked cell its workspace, and resizing its scratch folders */
    "open_tree move_mount fspick fsconfig",
    /* Holding a runner still, and letting it die when the CPU is idle */
    "ptrace sched_setscheduler",
    /* Mounting and writing to the store, and checking the disk */
    "mount_setattr sync_file_range syncfs",
};

static const char never_needed[] =
    "init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff bpf "
    "perf_event_open open_by_handle_at add_key request_key keyctl acct quotactl syslog";

/* Nothing that sends a signal to another process, or makes a set-user-ID file of root's. */
static int add_clerk_rules(scmp_filter_ctx filter)
{
    static const unsigned commands[] = {F_GETFD, F_SETFD, F_GETFL};
    int verdict = filter_allow(filter, clerk_calls, COUNT_OF(clerk_calls));
    for (size_t i = 0; verdict == 0 && i < COUNT_OF(commands); i++)
        verdict = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
                                   FILTER_INT_IS(1, commands[i]));
    if (verdict == 0)
        verdict = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
                                   SCMP_A3(SCMP_CMP_MASKED_EQ, S_ISUID | S_ISGID, 0));
    if (verdict == 0)
        verdict = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
                                   FILTER_INT_IS(0, (unsigned)getpid()));
    return verdict;
}

static int add_template_rules(scmp_filter_ctx filter)
{
    int verdict = filter_allow_plain_cell_calls(filter);
    return verdict < 0 ? verdict : filter_allow(filter, template_calls, COUNT_OF(template_calls));
}

static int add_worker_rules(scmp_filter_ctx filter)
{
    int verdict = add_template_rules(filter);
    return verdict < 0 ? verdict : filter_allow(filter, worker_calls, COUNT_OF(worker_calls));
}

static int add_denials(scmp_filter_ctx filter)
{
    return filter_add(filter, SCMP_ACT_ERRNO(EPERM), never_needed);
}

static const struct filter_plan plans[] = {
    [ALLOW_LIST_CLERK] = {SCMP_ACT_NOTIFY, add_clerk_rules},
    [ALLOW_LIST_TEMPLATE] = {SCMP_ACT_NOTIFY, add_template_rules},
    [ALLOW_LIST_WORKER] = {SCMP_ACT_NOTIFY, add_worker_rules},
    [ALLOW_LIST_ABOVE_GVISOR] = {SCMP_ACT_ALLOW, add_denials},
};

static int load(const struct buffer *bytes, unsigned flags)
{
    struct sock_fprog program = {(unsigned short)(bytes->size / sizeof(struct sock_filter)),
                                 (struct sock_filter *)bytes->data};
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

int allow_lists_load(enum allow_list list, int *listener, struct fault *fault)
{
    AUTO_BUFFER struct buffer program = {0};
    *listener = -1;
    if (filter_build(&plans[list], &program, fault) < 0)
        return -1;
    if (plans[list].otherwise == SCMP_ACT_NOTIFY) {
        if ((*listener = load(&program, SECCOMP_FILTER_FLAG_NEW_LISTENER)) >= 0)
            return 0;
        if (errno != EBUSY)
            return FAULT_ERRNO(fault, "sandbox", "cannot load its seccomp allow-list");
        /* A process can have one listener, and some container managers have taken it. */
        LOG_WARNING("child.no_listener", "message",
                    "a call that is not on the allow-list will fail with ENOSYS, unnamed");
    }
    if (load(&program, 0) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot load its seccomp filter");
    return 0;
}

char *allow_lists_take_report(int listener)
{
    struct pollfd waiting = {listener, POLLIN};
    struct seccomp_notif report = {0};
    if (poll(&waiting, 1, 0) <= 0 || !(waiting.revents & POLLIN) ||
        ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &report) < 0)
        return NULL;
    char *name = seccomp_syscall_resolve_num_arch(report.data.arch, report.data.nr);
    return name ? name : must_format("number %d", report.data.nr);
}
