/*
 * Makes the file calls of a node's workers and clerks fail, from outside, with ptrace. It follows
 * those that the node starts later too, but not what they start. injector.py is its only user.
 *
 *     inject NODE_PID [KEY=VALUE]...
 *
 *     place=GLOB          Only calls on such paths are seen. It can be given several times.
 *     kill=NTH CALL GLOB  Kills the process that is about to make this call. Nothing fails earlier.
 *     fail=NTH CALL GLOB  The first call that fails.
 *     error=NUMBER        How it fails. Only a call that needs room can fail with ENOSPC.
 *     span=once           No other call fails.
 *     span=stuck          The same call on the same path fails from then on.
 *     span=onward         Every call in the same place fails from then on.
 *     chance=PERCENT      In place of `fail`: each call fails with this chance, by `seed`.
 *     sleeps=COUNT        Cuts sleeps short, and ends after this many.
 *
 * It writes "ready" to stderr, and to stdout a line "FATE CALL NEEDS_ROOM PATH" for each call that
 * it sees. SIGTERM ends it, and with that every fault.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PLACES = 8, MAX_CHILDREN = 64, MAX_CALL = 1024, SYSCALL_STOP = SIGTRAP | 0x80 };

enum room { NEVER, ALWAYS, IF_CREATING, IF_WRITABLE };

/* The kernel's calls on files. An argument is a descriptor (d), a path (p), flags (f) or other. */
static const struct kind {
    const char *names, *arguments;
    enum room room;
} kinds[] = {
    {"read readv pread64 preadv preadv2 getdents getdents64 fstat fstatfs flock", "d", NEVER},
    {"fchmod fchown fgetxattr flistxattr", "d", NEVER},
    {"write writev pwrite64 pwritev pwritev2 fallocate ftruncate fsetxattr", "d", ALWAYS},
    {"fsync fdatasync syncfs sync_file_range", "d", ALWAYS},
    {"close", "d", IF_WRITABLE},
    {"sendfile", "dd", ALWAYS},
    {"copy_file_range splice", "d.d", ALWAYS},
    {"openat", "dpf", IF_CREATING},
    {"open", "pf", IF_CREATING},
    {"openat2 newfstatat statx faccessat faccessat2 readlinkat unlinkat", "dp", NEVER},
    {"utimensat fchmodat fchownat", "dp", NEVER},
    {"stat lstat statfs access readlink unlink rmdir chmod chown lchown utimes", "p", NEVER},
    {"mkdirat mknodat", "dp", ALWAYS},
    {"mkdir creat truncate", "p", ALWAYS},
    {"symlinkat", ".dp", ALWAYS},
    {"linkat renameat renameat2", "..dp", ALWAYS},
    {"symlink link rename", ".p", ALWAYS},
};

struct call {
    const char *name;
    char path[2 * PATH_MAX];
    int place;
    bool needs_room;
};

struct trigger {
    long left; /* matching calls until it fires; 0 once it has, or if there is none */
    const char *name, *glob;
};

struct child {
    pid_t pid;
    bool is_forged; /* its present call is to return `result` */
    long result;
};

static struct {
    const char *places[MAX_PLACES], *span;
    int place_count;
    struct trigger kill, fail;
    long error, chance, sleeps;
} plan = {.span = "once", .error = EIO};

static struct {
    const char *name;
    const struct kind *kind;
} known[MAX_CALL];

static struct child children[MAX_CHILDREN];
static struct call first_failed;
static volatile sig_atomic_t is_ending;

static _Noreturn void die(const char *what)
{
    perror(what);
    exit(EXIT_FAILURE);
}

static long trace(int request, pid_t pid, long address, long data)
{
    return syscall(SYS_ptrace, request, pid, address, data);
}

#if defined(__x86_64__)
static void skip_call(pid_t pid)
{
    trace(PTRACE_POKEUSER, pid, offsetof(struct user_regs_struct, orig_rax), -1);
}

static void set_result(pid_t pid, long result)
{
    trace(PTRACE_POKEUSER, pid, offsetof(struct user_regs_struct, rax), result);
}
#else
static void skip_call(pid_t pid)
{
    trace(PTRACE_SETREGSET, pid, NT_ARM_SYSTEM_CALL,
          (long)&(struct iovec){&(int){-1}, sizeof(int)});
}

static void set_result(pid_t pid, long result)
{
    trace(PTRACE_SETREGSET, pid, NT_PRSTATUS, (long)&(struct iovec){&result, sizeof result});
}
#endif

static void learn_calls(void)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        char *names = strdup(kinds[i].names);
        for (const char *name; (name = strsep(&names, " "));) {
            int number = seccomp_syscall_resolve_name(name);
            if (number >= 0 && number < MAX_CALL) {
                known[number].name = name;
                known[number].kind = &kinds[i];
            }
        }
    }
}

/* Returns whether the descriptor is open for writing. */
static bool read_descriptor(pid_t pid, int fd, char *path)
{
    char link[64];
    struct stat status;
    snprintf(link, sizeof link, "/proc/%d/fd/%d", pid, fd);
    ssize_t size = fd < 0 ? 0 : readlink(link, path, PATH_MAX - 1);
    path[size < 0 ? 0 : size] = '\0';
    return size > 0 && lstat(link, &status) == 0 && status.st_mode & S_IWUSR;
}

static void append_path(pid_t pid, uint64_t address, char *path)
{
    char name[PATH_MAX] = "";
    struct iovec ours = {name, sizeof name - 1}, theirs = ours;
    memcpy(&theirs.iov_base, &address, sizeof theirs.iov_base);
    if (process_vm_readv(pid, &ours, 1, &theirs, 1, 0) <= 0 || !*name || !strcmp(name, "."))
        return;
    char *end = *name == '/' ? path : strchr(path, '\0');
    snprintf(end, PATH_MAX + 1, "%s%s", end == path ? "" : "/", name);
}

static int place_of(const char *path)
{
    for (int i = 0; i < plan.place_count; i++)
        if (fnmatch(plan.places[i], path, 0) == 0)
            return i;
    return -1;
}

/* Returns whether the call is on a file in one of the places. */
static bool describe(pid_t pid, const struct __ptrace_syscall_info *info, struct call *call)
{
    const struct kind *kind = info->entry.nr < MAX_CALL ? known[info->entry.nr].kind : NULL;
    if (!kind)
        return false;
    call->name = known[info->entry.nr].name;
    call->needs_room = kind->room == ALWAYS;
    call->path[0] = '\0';
    for (size_t i = 0; kind->arguments[i]; i++) {
        uint64_t argument = info->entry.args[i];
        if (kind->arguments[i] == 'd' && place_of(call->path) < 0)
            call->needs_room |=
                read_descriptor(pid, (int)argument, call->path) && kind->room == IF_WRITABLE;
        else if (kind->arguments[i] == 'p')
            append_path(pid, argument, call->path);
        else if (kind->arguments[i] == 'f')
            call->needs_room = argument & O_CREAT;
    }
    call->place = place_of(call->path);
    return call->place >= 0;
}

static bool fires(struct trigger *trigger, const struct call *call)
{
    return trigger->left && !strcmp(trigger->name, call->name) &&
           fnmatch(trigger->glob, call->path, 0) == 0 && --trigger->left == 0;
}

static bool is_to_fail(const struct call *call)
{
    if (fires(&plan.fail, call)) {
        first_failed = *call;
        return true;
    }
    if (plan.error == ENOSPC && !call->needs_room)
        return false;
    if (!first_failed.name)
        return lrand48() % 100 < plan.chance;
    if (!strcmp(plan.span, "stuck"))
        return call->name == first_failed.name && !strcmp(call->path, first_failed.path);
    return !strcmp(plan.span, "onward") && call->place == first_failed.place;
}

static void forge(struct child *child, long result, bool is_skipped)
{
    child->is_forged = true;
    child->result = result;
    if (is_skipped)
        skip_call(child->pid);
}

static void enter_call(struct child *child, const struct __ptrace_syscall_info *info)
{
    static struct call call;
    if (plan.sleeps && info->entry.nr == SYS_clock_nanosleep) {
        forge(child, 0, true);
        is_ending |= --plan.sleeps == 0;
    }
    if (!describe(child->pid, info, &call))
        return;
    const char *fate = "passed";
    if (fires(&plan.kill, &call)) {
        fate = "killed";
        kill(child->pid, SIGKILL);
    } else if (!plan.kill.left && is_to_fail(&call)) {
        fate = "failed";
        /* Linux frees the descriptor even when close() fails. */
        forge(child, -plan.error, info->entry.nr != SYS_close);
    }
    printf("%s %s %d %s\n", fate, call.name, call.needs_room, call.path);
}

static void on_call(struct child *child)
{
    struct __ptrace_syscall_info info = {0};
    trace(PTRACE_GET_SYSCALL_INFO, child->pid, sizeof info, (long)&info);
    if (child->is_forged)
        set_result(child->pid, child->result);
    child->is_forged = false;
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY && !is_ending)
        enter_call(child, &info);
}

static struct child *child_of(pid_t pid)
{
    struct child *vacant = NULL;
    for (struct child *child = children; child < children + MAX_CHILDREN; child++) {
        if (child->pid == pid)
            return child;
        vacant = child->pid ? vacant : child;
    }
    if (!vacant)
        die("too many children");
    /* A new child has the node's options, by which its own children would be followed. */
    trace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACESYSGOOD);
    vacant->pid = pid;
    return vacant;
}

static void on_change(pid_t node, pid_t pid, int status)
{
    struct child *child = pid == node ? NULL : child_of(pid);
    if (!WIFSTOPPED(status)) {
        if (child)
            *child = (struct child){0};
        return;
    }
    int signal = WSTOPSIG(status), event = status >> 16;
    if (child && signal == SYSCALL_STOP)
        on_call(child);
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
        trace(PTRACE_LISTEN, pid, 0, 0);
    else
        trace(child ? PTRACE_SYSCALL : PTRACE_CONT, pid, 0,
              event || signal == SYSCALL_STOP ? 0 : signal);
}

static bool is_any_forged(void)
{
    for (size_t i = 0; i < MAX_CHILDREN; i++)
        if (children[i].is_forged)
            return true;
    return false;
}

static size_t read_file(const char *path, char *text, size_t room)
{
    int fd = open(path, O_RDONLY);
    ssize_t size = read(fd, text, room - 1);
    close(fd);
    size = size < 0 ? 0 : size;
    text[size] = '\0';
    return (size_t)size;
}

/* A template has become Python. A child that has only just been forked still looks like the node.
 */
static bool is_staff(pid_t pid)
{
    char path[64], words[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    return !read_file(path, words, sizeof words) || strstr(words, "sandpool-worker");
}

static void attach(pid_t node)
{
    char path[64], list[PATH_MAX];
    if (trace(PTRACE_SEIZE, node, 0, PTRACE_O_TRACEFORK) < 0)
        die("cannot trace the node");
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", node, node);
    read_file(path, list, sizeof list);
    char *rest = list;
    for (pid_t pid; (pid = (pid_t)strtol(rest, &rest, 10));)
        if (is_staff(pid) && trace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACESYSGOOD) == 0)
            trace(PTRACE_INTERRUPT, pid, 0, 0);
}

static struct trigger read_trigger(char *text)
{
    long nth = strtol(strsep(&text, " "), NULL, 10);
    const char *name = strsep(&text, " ");
    return (struct trigger){nth, name, text};
}

static void read_option(char *value)
{
    const char *key = strsep(&value, "=");
    errno = EINVAL;
    if (!value)
        die(key);
    long number = strtol(value, NULL, 10);
    if (!strcmp(key, "place") && plan.place_count < MAX_PLACES)
        plan.places[plan.place_count++] = value;
    else if (!strcmp(key, "kill"))
        plan.kill = read_trigger(value);
    else if (!strcmp(key, "fail"))
        plan.fail = read_trigger(value);
    else if (!strcmp(key, "span"))
        plan.span = value;
    else if (!strcmp(key, "error"))
        plan.error = number;
    else if (!strcmp(key, "chance"))
        plan.chance = number;
    else if (!strcmp(key, "seed"))
        srand48(number);
    else if (!strcmp(key, "sleeps"))
        plan.sleeps = number;
    else
        die(key);
}

/* The alarm interrupts a wait that began just after the flag was looked at. */
static void on_signal(int number)
{
    is_ending = true;
    alarm(1);
}

int main(int argc, char **argv)
{
    pid_t node = argc > 1 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    for (int i = 2; i < argc; i++)
        read_option(argv[i]);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal}, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    learn_calls();
    attach(node);
    fputs("ready\n", stderr);
    while (!is_ending || is_any_forged()) {
        int status;
        pid_t pid = waitpid(-1, &status, __WALL);
        if (pid > 0)
            on_change(node, pid, status);
        else if (errno != EINTR)
            break;
    }
    return EXIT_SUCCESS;
}
