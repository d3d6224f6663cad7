#include "worker/cell/cgroup_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"

/* A v2 cgroup hands controllers down only while it has no process, so those move into this leaf. */
#define DAEMONS "sandpool.daemons"
#define ENABLE "+memory +pids +cpuset +cpu"
#define DISABLE "-memory -pids -cpuset -cpu"

enum { CLEAR_PATIENCE_MS = 5000, MOVE_ROUNDS = 10 };

static const char *const controller_names[] = {"memory", "pids", "cpuacct", "cpuset", "cpu"};

static const char *read_text(struct arena *arena, int dir, const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    io_read_file(dir, path, &text, 64 * MB);
    return arena_text(arena, buffer_text(&text));
}

static bool has_word(const char *list, const char *word)
{
    for (size_t size; *list; list += size + (list[size] != '\0')) {
        size = strcspn(list, ", \n");
        if (size == strlen(word) && starts_with(list, word))
            return true;
    }
    return false;
}

/* This process's cgroup for a v1 controller, or in v2 for NULL, relative to its hierarchy. */
static const char *own_cgroup(struct arena *arena, const char *controller)
{
    char *rest = (char *)read_text(arena, AT_FDCWD, "/proc/self/cgroup");
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && (controller ? has_word(controllers, controller) : !*controllers))
            return line;
    }
    return NULL;
}

/* The same as a path in the file system. */
static char *own_folder(struct arena *arena, const char *controller)
{
    const char *own = own_cgroup(arena, controller);
    char *rest = (char *)read_text(arena, AT_FDCWD, "/proc/self/mountinfo");
    for (char *line; own && (line = strsep(&rest, "\n"));) {
        char root[512], place[512], type[32], options[512];
        const char *tail = strstr(line, " - ");
        if (!tail || sscanf(line, "%*s %*s %*s %511s %511s", root, place) != 2 ||
            sscanf(tail, " - %31s %*s %511s", type, options) != 2)
            continue;
        bool fits = controller ? same(type, "cgroup") && has_word(options, controller)
                               : same(type, "cgroup2");
        if (fits && starts_with(own, root)) {
            const char *beneath = own + (same(root, "/") ? 0 : strlen(root));
            return arena_printf(arena, "%s%s", place, same(beneath, "/") ? "" : beneath);
        }
    }
    return NULL;
}

int cgroup_tree_inherit(int dir, const char *file)
{
    AUTO_ARENA struct arena arena = {0};
    return io_put(dir, file, "%s", read_text(&arena, dir, arena_printf(&arena, "../%s", file)));
}

static int add_branch(struct cgroup_tree *tree, const char *own, const char *name,
                      struct fault *fault)
{
    char *path = tree->paths[tree->count];
    AUTO_FREE char *wanted = must_format("%s/sandpool-%s", own, name);
    for (int i = 0; i < tree->count; i++)
        if (same(tree->paths[i], wanted))
            return i;
    errno = ENAMETOOLONG;
    if (strlen(wanted) >= sizeof tree->paths[0] || (mkdir(wanted, 0755) < 0 && errno != EEXIST))
        return FAULT_ERRNO(fault, "sandbox", "cannot create the cgroup %s", wanted);
    snprintf(path, sizeof tree->paths[0], "%s", wanted);
    return tree->count++;
}

static int create_v1(struct cgroup_tree *tree, struct arena *arena, const char *name,
                     struct fault *fault)
{
    for (int i = 0; i < CONTROLLER_COUNT; i++) {
        const char *own = own_folder(arena, controller_names[i]);
        if (!own)
            return FAULT(fault, "sandbox", "the cgroup v1 controller %s is not mounted",
                         controller_names[i]);
        if ((tree->hierarchy[i] = add_branch(tree, own, name, fault)) < 0)
            return -1;
    }
    AUTO_CLOSE int cpuset = io_open_dir(AT_FDCWD, tree->paths[tree->hierarchy[CONTROLLER_CPUSET]]);
    if (cgroup_tree_clear(tree, "", fault) < 0)
        return -1;
    if (cgroup_tree_inherit(cpuset, "cpuset.cpus") < 0 ||
        cgroup_tree_inherit(cpuset, "cpuset.mems") < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot set up the cpuset cgroup");
    return 0;
}

static void move_processes(int dir, const char *from, const char *to)
{
    AUTO_ARENA struct arena arena = {0};
    char *rest = (char *)read_text(&arena, dir, from);
    for (const char *pid; (pid = strsep(&rest, "\n"));)
        if (*pid && !same(pid, "0"))
            io_put(dir, to, "%s", pid);
}

static int hand_down_controllers(int own)
{
    for (int round = 0; io_put(own, "cgroup.subtree_control", ENABLE) < 0; round++) {
        if (errno != EBUSY || round == MOVE_ROUNDS ||
            (mkdirat(own, DAEMONS, 0755) < 0 && errno != EEXIST))
            return -1;
        move_processes(own, "cgroup.procs", DAEMONS "/cgroup.procs");
    }
    return 0;
}

static int create_v2(struct cgroup_tree *tree, struct arena *arena, const char *name,
                     struct fault *fault)
{
    char *own = own_folder(arena, NULL);
    if (!own)
        return FAULT(fault, "sandbox", "no cgroup file system is mounted, neither v2 nor v1");
    if (same(strrchr(own, '/'), "/" DAEMONS))
        *strrchr(own, '/') = '\0';
    tree->unified = true;
    AUTO_CLOSE int dir = io_open_dir(AT_FDCWD, own);
    const char *available = read_text(arena, dir, "cgroup.controllers");
    for (int i = 0; i < CONTROLLER_COUNT; i++)
        if (i != CONTROLLER_CPUACCT && !has_word(available, controller_names[i]))
            return FAULT(fault, "sandbox",
                         "the cgroup %s lacks the %s controller; under systemd, start the node "
                         "with Delegate=yes",
                         own, controller_names[i]);
    if (add_branch(tree, own, name, fault) < 0 || cgroup_tree_clear(tree, "", fault) < 0)
        return -1;
    if (hand_down_controllers(dir) < 0 ||
        io_put(AT_FDCWD, arena_printf(arena, "%s/cgroup.subtree_control", tree->paths[0]), ENABLE))
        return FAULT_ERRNO(fault, "sandbox", "cannot enable the controllers of the cgroup %s", own);
    return 0;
}

int cgroup_tree_create(struct cgroup_tree *tree, const char *name, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    *tree = (struct cgroup_tree){0};
    return own_folder(&arena, "memory") ? create_v1(tree, &arena, name, fault)
                                        : create_v2(tree, &arena, name, fault);
}

static int clear_one(int branch, const char *name, int64_t deadline_ms)
{
    while (unlinkat(branch, name, AT_REMOVEDIR) < 0 && errno != ENOENT) {
        if (errno != EBUSY || monotonic_ms() > deadline_ms)
            return -1;
        AUTO_ARENA struct arena arena = {0};
        char *rest =
            (char *)read_text(&arena, branch, arena_printf(&arena, "%s/cgroup.procs", name));
        int64_t pid;
        for (const char *line; (line = strsep(&rest, "\n"));)
            if (parse_int(line, &pid) && pid > 1)
                kill((pid_t)pid, SIGKILL);
        usleep(2000);
    }
    return 0;
}

int cgroup_tree_clear(const struct cgroup_tree *tree, const char *prefix, struct fault *fault)
{
    int64_t deadline_ms = monotonic_ms() + CLEAR_PATIENCE_MS;
    int verdict = 0;
    for (int i = 0; i < tree->count; i++) {
        AUTO_DIR DIR *branch = io_open_listing(AT_FDCWD, tree->paths[i]);
        for (const struct dirent *item; branch && (item = io_next(branch));)
            if (item->d_type == DT_DIR && starts_with(item->d_name, prefix) &&
                clear_one(dirfd(branch), item->d_name, deadline_ms) < 0)
                verdict = FAULT_ERRNO(fault, "sandbox", "cannot remove the cgroup %s/%s",
                                      tree->paths[i], item->d_name);
    }
    return verdict;
}

/* Puts the node's own cgroup back as it was, unless something else has cgroups there. */
static void take_back_controllers(const char *branch)
{
    AUTO_FREE char *own = must_copy(branch);
    *strrchr(own, '/') = '\0';
    AUTO_DIR DIR *listing = io_open_listing(AT_FDCWD, own);
    int others = 0, leaves = 0;
    for (const struct dirent *item; listing && (item = io_next(listing));)
        *(same(item->d_name, DAEMONS) ? &leaves : &others) += item->d_type == DT_DIR;
    if (others || !leaves || io_put(dirfd(listing), "cgroup.subtree_control", DISABLE) < 0)
        return;
    for (int round = 0; round < MOVE_ROUNDS; round++) {
        move_processes(dirfd(listing), DAEMONS "/cgroup.procs", "cgroup.procs");
        if (unlinkat(dirfd(listing), DAEMONS, AT_REMOVEDIR) == 0)
            return;
    }
}

void cgroup_tree_remove(const struct cgroup_tree *tree)
{
    struct fault ignored;
    cgroup_tree_clear(tree, "", &ignored);
    for (int i = 0; i < tree->count; i++)
        rmdir(tree->paths[i]);
    if (tree->unified && tree->count)
        take_back_controllers(tree->paths[0]);
}
