#include "ops/command/doctor/host_checks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/seccomp.h>
#include <mntent.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/loop_disk.h"
#include "common/base/virtualisation.h"
#include "ops/command/doctor/memory_need.h"
#include "ops/command/local/host.h"

enum { OLDEST_MAJOR = 5, OLDEST_MINOR = 15 };
enum { FIRST_RUNSC = 20180000, OLDEST_RUNSC = 20240729 };

static const char *const controllers[] = {"memory", "pids", "cpuset", "cpu"};

static const struct finding unchecked = {VERDICT_WARNING, "not checked without root",
                                         "run this with sudo"};

static struct finding passed(const char *detail)
{
    return (struct finding){VERDICT_OK, detail, NULL};
}

static struct finding failed(const char *detail, const char *remedy)
{
    return (struct finding){VERDICT_FAILED, detail, remedy};
}

static struct finding check_root(const struct examination *examination)
{
    if (geteuid() == 0)
        return passed("running as root");
    return failed("a node needs root to build sandboxes", "run sandpool doctor and up with sudo");
}

static struct finding check_kernel(const struct examination *examination)
{
    struct utsname system = {0};
    uname(&system);
    char *rest;
    long major = strtol(system.release, &rest, 10);
    long minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
    const char *detail = arena_printf(examination->arena, "Linux %s", system.release);
    if (major > OLDEST_MAJOR || (major == OLDEST_MAJOR && minor >= OLDEST_MINOR))
        return passed(detail);
    return failed(detail, "boot Linux 5.15 or later, as Debian 12 and Ubuntu 22.04 have");
}

/* Runs `attempt` in a child, whose namespaces and mounts end with it. Returns 0 or an errno. */
static int try_in_child(int (*attempt)(void))
{
    pid_t pid = fork();
    if (pid == 0)
        _exit(attempt() < 0 ? errno : 0);
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static struct finding probe(const struct examination *examination, int (*attempt)(void),
                            const char *what, const char *remedy)
{
    if (geteuid() != 0)
        return unchecked;
    int error = try_in_child(attempt);
    if (!error)
        return passed(arena_printf(examination->arena, "can %s", what));
    return failed(arena_printf(examination->arena, "cannot %s: %s", what, strerror(error)),
                  error == EPERM ? "give root CAP_SYS_ADMIN; a container needs --cap-add SYS_ADMIN"
                                 : remedy);
}

static int make_namespaces(void)
{
    return unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |
                   CLONE_NEWCGROUP);
}

static struct finding check_namespaces(const struct examination *examination)
{
    return probe(examination, make_namespaces, "make namespaces",
                 "use a kernel with all namespaces, and raise sysctl user.max_*_namespaces");
}

static int enter_own_mounts(void)
{
    return unshare(CLONE_NEWNS) < 0 ? -1 : mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

static int mount_overlay(void)
{
    if (enter_own_mounts() < 0 || mount("tmpfs", "/tmp", "tmpfs", 0, "size=1m") < 0 ||
        chdir("/tmp") < 0 || mkdir("lower", 0700) < 0 || mkdir("upper", 0700) < 0 ||
        mkdir("work", 0700) < 0)
        return -1;
    return mount(
        "overlay", "lower", "overlay", 0,
        "lowerdir=lower,upperdir=upper,workdir=work,metacopy=on,index=off,redirect_dir=on");
}

static struct finding check_overlayfs(const struct examination *examination)
{
    return probe(examination, mount_overlay, "mount an overlay on tmpfs",
                 "run `modprobe overlay`, and start outside any user namespace");
}

/* Makes a disk as a worker would, in a child with which it ends. */
static int try_disk(const struct settings *settings, struct fault *fault)
{
    struct fault *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return FAULT_ERRNO(fault, NULL, "cannot map memory");
    fault_format(shared, NULL, "cannot make a mount namespace");
    pid_t pid = fork();
    if (pid == 0)
        _exit(enter_own_mounts() < 0 ||
              loop_disk_mount("/tmp", settings->disk_dir, settings->widest.disk_mb * MB,
                              settings->widest.workspace_files, shared) < 0);
    int status = 1;
    if (pid > 0)
        waitpid(pid, &status, 0);
    *fault = *shared;
    munmap(shared, sizeof *shared);
    return status ? -1 : 0;
}

static struct finding check_disk(const struct examination *examination)
{
    struct arena *arena = examination->arena;
    const struct settings *settings = examination->settings;
    if (!settings->disk_enabled)
        return passed("disk.enabled is off, so what runs write counts as their memory");
    if (geteuid() != 0)
        return unchecked;
    struct fault fault;
    if (try_disk(settings, &fault) < 0)
        return (struct finding){
            VERDICT_WARNING,
            arena_printf(arena, "%s; what runs write will count as their memory", fault.message),
            "run `modprobe loop`, install e2fsprogs, and set disk.dir to a folder on a local disk; "
            "or set disk.enabled=false"};
    struct statvfs room = {0};
    statvfs(settings->disk_dir, &room);
    int64_t free_mb = (int64_t)(room.f_bavail * room.f_frsize) / MB;
    const char *detail = arena_printf(
        arena, "a run can write up to %" PRId64 " MB to %s, which has %" PRId64 " MB free",
        settings->widest.disk_mb, settings->disk_dir, free_mb);
    if (free_mb >= settings->widest.disk_mb)
        return passed(detail);
    return (struct finding){VERDICT_WARNING, detail,
                            "make room there, name another disk.dir, or lower limits.disk_mb"};
}

static struct finding check_seccomp(const struct examination *examination)
{
    uint32_t action = SECCOMP_RET_KILL_PROCESS;
    if (syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0)
        return passed("system calls can be filtered");
    return failed(arena_printf(examination->arena, "no system call filters: %s", strerror(errno)),
                  "boot a kernel built with CONFIG_SECCOMP_FILTER");
}

static bool has_word(const struct buffer *text, const char *word)
{
    AUTO_FREE char *copy = must_copy(buffer_text(text));
    char *rest = copy;
    for (const char *next; (next = strsep(&rest, " \n"));)
        if (same(next, word))
            return true;
    return false;
}

static struct finding check_cgroup_v2(struct arena *arena, const char *own)
{
    bool scope = host_needs_scope(arena);
    const char *cgroup = scope ? "/sys/fs/cgroup" : own;
    AUTO_BUFFER struct buffer offered = {0};
    io_read_file(AT_FDCWD, arena_printf(arena, "%s/cgroup.controllers", cgroup), &offered, MB);
    for (size_t i = 0; i < COUNT_OF(controllers); i++)
        if (!has_word(&offered, controllers[i]))
            return failed(arena_printf(arena, "%s lacks the %s controller", cgroup, controllers[i]),
                          "set Delegate=yes in the systemd unit, or enable the controller in the "
                          "parent's cgroup.subtree_control and on the kernel's command line");
    if (geteuid() == 0 && access(cgroup, W_OK) < 0)
        return failed(arena_printf(arena, "%s is read-only", cgroup),
                      "mount /sys/fs/cgroup writable; a container needs --cap-add SYS_ADMIN");
    return passed(scope ? "v2; `up` asks systemd for a delegated scope, and a node started "
                          "otherwise needs Delegate=yes"
                        : "v2 with memory, pids, cpuset and cpu");
}

static bool is_mounted_v1(const char *controller)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    bool found = false;
    for (const struct mntent *entry; mounts && !found && (entry = getmntent(mounts));)
        found = same(entry->mnt_type, "cgroup") && hasmntopt(entry, controller) &&
                hasmntopt(entry, "rw");
    if (mounts)
        endmntent(mounts);
    return found;
}

static struct finding check_cgroups(const struct examination *examination)
{
    struct arena *arena = examination->arena;
    const char *unified = host_unified_cgroup(arena);
    if (unified)
        return check_cgroup_v2(arena, unified);
    for (size_t i = 0; i < COUNT_OF(controllers); i++)
        if (!is_mounted_v1(controllers[i]))
            return failed(
                arena_printf(arena, "no writable cgroup has the %s controller", controllers[i]),
                "mount cgroup2 on /sys/fs/cgroup, or the v1 controllers beneath it; a container "
                "needs --cap-add SYS_ADMIN");
    return passed("v1 with memory, pids, cpuset and cpu");
}

static struct finding check_image(const struct examination *examination)
{
    struct arena *arena = examination->arena;
    const char *image = examination->settings->image;
    if (access(arena_printf(arena, "%s/etc/sandpool/image.json", image), R_OK) == 0)
        return passed(image);
    return failed(arena_printf(arena, "no image in %s: %s", image, strerror(errno)),
                  "run `make setup`, or name another with --set image=PATH");
}

/* Appends what a program prints for --version, which is nothing if it cannot be run. */
static void ask_version(const char *program, struct buffer *text)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    AUTO_CLOSE int output = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t pid;
    int error = posix_spawn(&pid, program, &actions, NULL,
                            (char *[]){(char *)program, "--version", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error)
        return;
    io_read_all(output, text, MB);
    waitpid(pid, NULL, 0);
}

static int make_user_namespace(void)
{
    return unshare(CLONE_NEWUSER);
}

/* Its version holds a date, as in 0.0~20240729.0 and release-20240729.0. */
static struct finding check_runsc(struct arena *arena, const char *runsc, const char *platform)
{
    AUTO_BUFFER struct buffer text = {0};
    ask_version(runsc, &text);
    const char *line =
        arena_printf(arena, "%.*s", (int)strcspn(buffer_text(&text), "\n"), buffer_text(&text));
    if (!starts_with(line, "runsc version "))
        return failed(arena_printf(arena, "%s is no runsc that can be run", runsc),
                      "run `make setup`, or name one with --set gvisor.runsc=PATH");
    const char *year = strstr(line, "20");
    long date = year ? strtol(year, NULL, 10) : 0;
    const char *detail = arena_printf(arena, "gvisor: %s, on %s", line, platform);
    if (date > FIRST_RUNSC && date < OLDEST_RUNSC)
        return failed(detail, "use a runsc of 20240729 or later; `make setup` fetches one");
    return passed(detail);
}

static struct finding check_isolation(const struct examination *examination)
{
    struct arena *arena = examination->arena;
    const struct settings *settings = examination->settings;
    if (!settings_use_gvisor(settings))
        return passed("namespaces: programs share the host's kernel");
    if (geteuid() != 0)
        return unchecked;
    int error = try_in_child(make_user_namespace);
    if (error)
        return failed(
            arena_printf(arena, "gvisor cannot make a user namespace: %s", strerror(error)),
            "raise sysctl user.max_user_namespaces");
    struct fault fault;
    int uses_kvm = virtualisation_choose(settings->gvisor_platform, &fault);
    if (uses_kvm < 0)
        return failed(arena_text(arena, fault.message), "set gvisor.platform=auto");
    return check_runsc(arena, settings->gvisor_runsc, uses_kvm ? "kvm" : "systrap");
}

/* Returns the major version, or 0. */
static long ask_redis_version(const char *program)
{
    AUTO_BUFFER struct buffer text = {0};
    ask_version(program, &text);
    const char *version = strstr(buffer_text(&text), " v=");
    return version ? strtol(version + 3, NULL, 10) : 0;
}

/* Only `up` needs it, so its absence is no failure where another Redis is named. */
static struct finding check_redis_server(const struct examination *examination)
{
    char *program = host_find_redis(examination->arena);
    long version = program ? ask_redis_version(program) : 0;
    const char *detail = program
                             ? arena_printf(examination->arena, "%s, version %ld", program, version)
                             : "not on PATH, and `sandpool up` needs it";
    if (version >= OLDEST_REDIS)
        return passed(detail);
    return (struct finding){*examination->settings->redis_url ? VERDICT_WARNING : VERDICT_FAILED,
                            detail, "install Redis 7 or later; `make setup` does"};
}

/* A node has at most one worker for each CPU. */
static struct finding check_memory(const struct examination *examination)
{
    cpu_set_t usable;
    struct sysinfo host;
    if (sched_getaffinity(0, sizeof usable, &usable) < 0 || sysinfo(&host) < 0)
        return (struct finding){VERDICT_WARNING, "cannot count the CPUs and the memory",
                                "check that each worker can have limits.max_memory_mb"};
    struct memory_need need = memory_need_of(examination, CPU_COUNT(&usable));
    int64_t host_mb = (int64_t)host.totalram * host.mem_unit / MB;
    const char *detail =
        arena_printf(examination->arena, "%" PRId64 " MB, for %s", host_mb, need.parts);
    if (need.megabytes <= host_mb)
        return passed(detail);
    return (struct finding){VERDICT_WARNING, detail,
                            "start fewer workers, or lower the highest limits.max_memory_mb"};
}

const struct check host_checks[] = {
    {"root", check_root},
    {"kernel", check_kernel},
    {"namespaces", check_namespaces},
    {"cgroups", check_cgroups},
    {"overlayfs", check_overlayfs},
    {"disk", check_disk},
    {"seccomp", check_seccomp},
    {"isolation", check_isolation},
    {"memory", check_memory},
    {"image", check_image},
    {"redis-server", check_redis_server},
    {0},
};
