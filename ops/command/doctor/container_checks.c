#include "ops/command/doctor/container_checks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/base/container.h"
#include "common/base/io.h"
#include "ops/command/doctor/memory_need.h"

/* Empty if the file cannot be read. */
static const char *first_line(struct arena *arena, const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    io_read_file(AT_FDCWD, path, &text, MB);
    return arena_printf(arena, "%.*s", (int)strcspn(buffer_text(&text), "\n"), buffer_text(&text));
}

static struct finding check_user(const struct examination *examination)
{
    const char *map = first_line(examination->arena, "/proc/self/uid_map");
    if (*map && !strstr(map, " 4294967295"))
        return (struct finding){VERDICT_FAILED, "the container has a user namespace",
                                "start it as root, not with a rootless engine, and add "
                                "--userns host"};
    if (geteuid() != 0)
        return (struct finding){VERDICT_FAILED, "a node must be the container's root",
                                "add --user 0"};
    return (struct finding){VERDICT_OK, "its root is the host's"};
}

static struct finding check_capabilities(const struct examination *examination)
{
    const char *flags = container_missing_capabilities(examination->arena);
    if (!*flags)
        return (struct finding){VERDICT_OK, "it has all that a node needs"};
    return (struct finding){VERDICT_FAILED, "the container lacks some that a node needs",
                            arena_printf(examination->arena, "add %s", flags)};
}

/* Where the call is allowed, it gets as far as to miss the folders. */
static struct finding check_system_calls(const struct examination *examination)
{
    bool has_admin = !strstr(container_missing_capabilities(examination->arena), "SYS_ADMIN");
    if (prctl(PR_GET_SECCOMP) <= 0)
        return (struct finding){VERDICT_OK, "the container has no seccomp profile"};
    if (has_admin && syscall(SYS_pivot_root, "", "") < 0 && errno == ENOENT)
        return (struct finding){VERDICT_OK, "its seccomp profile allows pivot_root"};
    return (struct finding){VERDICT_FAILED,
                            has_admin ? "its seccomp profile forbids pivot_root"
                                      : "it has a seccomp profile, and Docker's forbids pivot_root",
                            "add --security-opt seccomp=unconfined"};
}

/* A profile that was written for a node may do, so what counts is whether a mount works. */
static struct finding check_mounts(const struct examination *examination)
{
    struct arena *arena = examination->arena;
    struct fault fault;
    if (container_unlock_cgroups(&fault) == 0)
        return (struct finding){VERDICT_OK, "the container's cgroups can be written to"};
    const char *label = first_line(arena, "/proc/self/attr/current");
    const char *remedy = "add --cap-add SYS_ADMIN, and mend what else is named above";
    if (strstr(label, " (enforce)"))
        remedy = "add --security-opt apparmor=unconfined";
    else if (strstr(label, ":container_t:"))
        remedy = "add --security-opt label=disable";
    return (struct finding){VERDICT_FAILED, arena_text(arena, fault.message), remedy};
}

static struct finding check_folders(const struct examination *examination)
{
    struct arena *arena = examination->arena;
    const struct settings *settings = examination->settings;
    struct statfs system;
    if (access("/run", W_OK) < 0 && errno == EROFS)
        return (struct finding){VERDICT_FAILED, "/run is read-only", "add --tmpfs /run"};
    if (settings->disk_enabled &&
        (statfs(settings->disk_dir, &system) < 0 || system.f_type == TMPFS_MAGIC ||
         system.f_type == OVERLAYFS_SUPER_MAGIC))
        return (struct finding){
            VERDICT_WARNING, arena_printf(arena, "disk.dir, %s, is no volume", settings->disk_dir),
            arena_printf(arena, "add --volume sandpool-disks:%s", settings->disk_dir)};
    return (struct finding){VERDICT_OK, "a node can write where it has to"};
}

/* The kernel applies a container's rules to access() too, so no device is opened. */
static bool may_use_loop_devices(struct arena *arena)
{
    const char *path = arena_printf(arena, "/dev/sandpool-doctor-%d", getpid());
    if (mknod(path, S_IFBLK | 0600, makedev(LOOP_MAJOR, 0)) < 0)
        return false;
    bool allowed = access(path, R_OK | W_OK) == 0;
    unlink(path);
    return allowed;
}

static struct finding check_devices(const struct examination *examination)
{
    struct arena *arena = examination->arena;
    if (!examination->settings->disk_enabled)
        return (struct finding){VERDICT_OK, "disk.enabled is off, so none is needed"};
    const char *control =
        access("/dev/loop-control", R_OK | W_OK) == 0 ? "" : " --device /dev/loop-control";
    const char *rule = may_use_loop_devices(arena) ? "" : " --device-cgroup-rule 'b 7:* rwm'";
    if (!*control && !*rule)
        return (struct finding){VERDICT_OK, "the container may use loop devices"};
    return (struct finding){VERDICT_WARNING, "the container may not use loop devices",
                            arena_printf(arena, "add%s%s", control, rule)};
}

/* Whether the container's cgroup has a lower limit, in the file of either version. */
static bool is_below(struct arena *arena, const char *v2, const char *v1, int64_t wanted)
{
    int64_t limit;
    return (parse_int(first_line(arena, v2), &limit) || parse_int(first_line(arena, v1), &limit)) &&
           limit < wanted;
}

/* A node has at most one worker for each CPU. */
static struct finding check_limits(const struct examination *examination)
{
    struct arena *arena = examination->arena;
    cpu_set_t usable;
    int runs = sched_getaffinity(0, sizeof usable, &usable) < 0 ? 1 : CPU_COUNT(&usable);
    struct memory_need need = memory_need_of(examination, runs);
    int64_t processes = runs * examination->settings->widest.processes;
    if (is_below(arena, "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes",
                 need.megabytes * MB))
        return (struct finding){VERDICT_WARNING,
                                arena_printf(arena, "it has less than %" PRId64 " MB, for %s",
                                             need.megabytes, need.parts),
                                "raise --memory, or give it fewer CPUs with --cpuset-cpus"};
    if (is_below(arena, "/sys/fs/cgroup/pids.max", "/sys/fs/cgroup/pids/pids.max", processes))
        return (struct finding){
            VERDICT_WARNING,
            arena_printf(arena, "%d runs may have %" PRId64 " processes, which is more than it may",
                         runs, processes),
            "add --pids-limit -1"};
    return (struct finding){VERDICT_OK, "the container has room for a run on each CPU"};
}

const struct check container_checks[] = {
    {"container", check_user},
    {"capabilities", check_capabilities},
    {"system-calls", check_system_calls},
    {"mounts", check_mounts},
    {"folders", check_folders},
    {"devices", check_devices},
    {"limits", check_limits},
    {0},
};
