#include "worker/cell/confinement/filter.h"

#include <errno.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/io.h"

/*
 * Absent on purpose, as large kernel surfaces that programs do without: mounts, namespaces, ptrace,
 * bpf, perf, io_uring, keyrings, userfaultfd, vmsplice, file handles and NUMA policy. inotify would
 * show what other cells read in the image. clone3 is absent because a filter cannot read its flags;
 * libc falls back to clone.
 */
static const char *const allowed[] = {
    /* Files, which the mount namespace and the uid confine */
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close "
    "close_range open openat openat2 creat dup dup2 dup3 fcntl flock pipe pipe2 stat lstat "
    "fstat newfstatat statx statfs fstatfs access faccessat faccessat2 getdents getdents64 getcwd "
    "chdir fchdir mkdir mkdirat rmdir rename renameat renameat2 link linkat symlink symlinkat "
    "unlink unlinkat readlink readlinkat mknod mknodat chmod fchmod fchmodat fchmodat2 chown "
    "fchown lchown fchownat umask utime utimes utimensat futimesat truncate ftruncate fallocate "
    "fadvise64 readahead sendfile copy_file_range splice memfd_create",
    /* shutil.copy2 and cp -a copy extended attributes */
    "getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr llistxattr flistxattr "
    "removexattr lremovexattr fremovexattr",
    /* Memory, which the cgroup limits */
    "brk mmap munmap mremap mprotect madvise msync mincore mlock munlock membarrier",
    /* Processes and threads, which stay in the PID namespace */
    "fork vfork execve execveat exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp "
    "setpgid getsid setsid set_tid_address set_robust_list rseq futex arch_prctl prctl pidfd_open "
    "pidfd_send_signal getrlimit getrusage getpriority setpriority getcpu "
    "sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_getscheduler "
    "sched_get_priority_max sched_get_priority_min",
    /* Identity: without capabilities the setters can change nothing, but spawning calls them */
    "getuid geteuid getgid getegid getgroups getresuid getresgid setuid setgid setreuid setregid "
    "setresuid setresgid capget",
    /* Signals, time and waiting */
    "kill tkill tgkill rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend "
    "rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 "
    "restart_syscall pause alarm getitimer setitimer nanosleep clock_nanosleep clock_gettime "
    "clock_getres gettimeofday time times timer_create timer_settime timer_gettime "
    "timer_getoverrun timer_delete timerfd_create timerfd_settime timerfd_gettime poll ppoll "
    "select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 "
    "eventfd eventfd2",
    /* Sockets, once made; the network namespace has only loopback */
    "bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt "
    "sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg",
    /* System V memory and semaphores, which end with the IPC namespace */
    "shmget shmat shmdt shmctl semget semop semtimedop semctl",
    "uname sysinfo getrandom",
};

/* These succeed at once: what a run writes is made durable only when it is stored. */
static const char needless[] = "fsync fdatasync";

int filter_add(scmp_filter_ctx filter, uint32_t action, const char *names)
{
    AUTO_FREE char *copy = must_copy(names);
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, " "));) {
        int call = seccomp_syscall_resolve_name(name);
        /* Negative for a call that this architecture or this libseccomp lacks. */
        int verdict = call < 0 ? 0 : seccomp_rule_add(filter, action, call, 0);
        if (verdict < 0)
            return verdict;
    }
    return 0;
}

int filter_allow(scmp_filter_ctx filter, const char *const *rows, size_t count)
{
    int verdict = 0;
    for (size_t i = 0; verdict == 0 && i < count; i++)
        verdict = filter_add(filter, SCMP_ACT_ALLOW, rows[i]);
    return verdict;
}

int filter_allow_plain_cell_calls(scmp_filter_ctx filter)
{
    return filter_allow(filter, allowed, COUNT_OF(allowed));
}

/* Allows a call unless these bits of an argument are as in `refused`. A rule cannot say "not". */
static int allow_unless(scmp_filter_ctx filter, int call, unsigned position, scmp_datum_t bits,
                        scmp_datum_t refused)
{
    int verdict = 0;
    for (scmp_datum_t bit = 1; verdict == 0 && bit <= bits; bit <<= 1)
        if (bit & bits)
            verdict = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
                                       SCMP_CMP(position, SCMP_CMP_MASKED_EQ, bit, ~refused & bit));
    return verdict;
}

/*
 * The limit on core files must stay 1: with 0, a crash would start the host's core-dump helper.
 * Programs lower it so as to leave no dump, so that seems to succeed. Asking for the former limit
 * in the same call gets ENOSYS.
 */
static int allow_limits(scmp_filter_ctx filter)
{
    const scmp_datum_t resource = 0xf;
    int verdict = allow_unless(filter, SCMP_SYS(setrlimit), 0, resource, RLIMIT_CORE);
    if (verdict == 0)
        verdict = allow_unless(filter, SCMP_SYS(prlimit64), 1, resource, RLIMIT_CORE);
    if (verdict == 0)
        verdict = seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(setrlimit), 1,
                                   FILTER_INT_IS(0, RLIMIT_CORE));
    if (verdict == 0)
        verdict = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), 2,
                                   FILTER_INT_IS(1, RLIMIT_CORE), SCMP_A2(SCMP_CMP_EQ, 0));
    if (verdict == 0)
        verdict = seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(prlimit64), 3,
                                   FILTER_INT_IS(1, RLIMIT_CORE), SCMP_A2(SCMP_CMP_NE, 0),
                                   SCMP_A3(SCMP_CMP_EQ, 0));
    return verdict;
}

/* All but those of type 'f', with which ext4 lets a file's owner move and convert its blocks. */
static int allow_ioctls(scmp_filter_ctx filter)
{
    return allow_unless(filter, SCMP_SYS(ioctl), 1, _IOC_TYPEMASK << _IOC_TYPESHIFT, _IO('f', 0));
}

/* Other families and protocols would load kernel modules, or reach past the namespace. */
static int allow_sockets(scmp_filter_ctx filter)
{
    static const struct {
        unsigned family, protocol;
    } kinds[] = {
        {AF_UNIX, 0},
        {AF_INET, 0},
        {AF_INET, IPPROTO_TCP},
        {AF_INET, IPPROTO_UDP},
        {AF_INET6, 0},
        {AF_INET6, IPPROTO_TCP},
        {AF_INET6, IPPROTO_UDP},
        {AF_NETLINK, NETLINK_ROUTE}, /* libc lists interfaces with it */
    };
    int verdict = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socketpair), 1,
                                   FILTER_INT_IS(0, AF_UNIX));
    for (size_t i = 0; verdict == 0 && i < COUNT_OF(kinds); i++) {
        bool is_ip = kinds[i].family == AF_INET || kinds[i].family == AF_INET6;
        /* The mask admits SOCK_STREAM and SOCK_DGRAM; with protocol 0, others mean SCTP or DCCP. */
        struct scmp_arg_cmp type = SCMP_A1(SCMP_CMP_MASKED_EQ, is_ip ? 0xc : 0x8, 0);
        verdict = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 3,
                                   FILTER_INT_IS(0, kinds[i].family), type,
                                   FILTER_INT_IS(2, kinds[i].protocol));
    }
    return verdict;
}

/* A call that only these rules allow must also be on the lists in worker/privileges/. */
static int add_rules(scmp_filter_ctx filter)
{
    const scmp_datum_t namespaces = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC |
                                    CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
    /* A binary tree, which also makes loading the filter quicker. */
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);
    int verdict = filter_allow_plain_cell_calls(filter);
    if (verdict == 0)
        verdict = allow_limits(filter);
    if (verdict == 0)
        verdict = filter_add(filter, SCMP_ACT_ERRNO(0), needless);
    if (verdict == 0)
        verdict = allow_ioctls(filter);
    if (verdict == 0)
        verdict = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
                                   SCMP_A0(SCMP_CMP_MASKED_EQ, namespaces, 0));
    return verdict == 0 ? allow_sockets(filter) : verdict;
}

/* A tracer skips a call by giving it the number -1, which does nothing. */
static int add_common_rules(scmp_filter_ctx filter, uint32_t otherwise)
{
    int verdict = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    if (verdict < 0 || otherwise != SCMP_ACT_NOTIFY)
        return verdict;
    verdict = seccomp_attr_set(filter, SCMP_FLTATR_API_TSKIP, 1);
    return verdict < 0 ? verdict : seccomp_rule_add(filter, SCMP_ACT_ALLOW, -1, 0);
}

int filter_build(const struct filter_plan *plan, struct buffer *program, struct fault *fault)
{
    AUTO_CLOSE int file = memfd_create("filter", MFD_CLOEXEC);
    scmp_filter_ctx filter = seccomp_init(plan->otherwise);
    int verdict = filter && file >= 0 ? add_common_rules(filter, plan->otherwise) : -ENOMEM;
    if (verdict == 0)
        verdict = plan->add_rules(filter);
    if (verdict == 0)
        verdict = seccomp_export_bpf(filter, file);
    seccomp_release(filter);
    errno = -verdict;
    if (verdict < 0 || lseek(file, 0, SEEK_SET) < 0 || io_read_all(file, program, MB) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot compile the seccomp filter");
    return 0;
}

int filter_compile(struct buffer *program, struct fault *fault)
{
    return filter_build(&(struct filter_plan){SCMP_ACT_ERRNO(ENOSYS), add_rules}, program, fault);
}

/* What init/main.c calls, and what libc cannot start without. */
static int add_reaper_rules(scmp_filter_ctx filter)
{
    return filter_add(filter, SCMP_ACT_ALLOW,
                      "execve brk mmap mprotect arch_prctl uname prctl rt_sigprocmask sendto write "
                      "close rt_sigtimedwait wait4 restart_syscall exit_group");
}

int filter_compile_reaper(struct buffer *program, struct fault *fault)
{
    return filter_build(&(struct filter_plan){SCMP_ACT_ERRNO(ENOSYS), add_reaper_rules}, program,
                        fault);
}
