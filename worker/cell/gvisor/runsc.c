#include "worker/cell/gvisor/runsc.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "worker/cell/gvisor/guest_protocol.h"
#include "worker/cell/gvisor/users.h"

#define SANDBOX_NAME "cell"
#define KVM_DEVICE BUNDLE_FOLDER "/kvm"

enum { KVM_MAJOR = 10, KVM_MINOR = 232, MOST_WORDS = 16 };
/* In runsc, the checkpoint's descriptors follow the standard ones. */
enum { FIRST_HELD_FD = 3, MOST_FDS = FIRST_HELD_FD + PACKET_MOST_FDS };

/* The process shares the worker's memory until it executes runsc, so no step allocates. */
struct runsc_launch {
    const struct runsc *runsc;
    struct confinement *cell;
    int root; /* a detached copy of the cell's root */
};

static int copy_root(struct runsc_launch *launch)
{
    return launch->root = (int)syscall(SYS_open_tree, AT_FDCWD, "/",
                                       CONFINE_TREE_CLONE | AT_RECURSIVE | O_CLOEXEC);
}

/* runsc mounts a /proc of its own, which the kernel allows only if this one hides nothing. */
static int mount_proc(struct runsc_launch *launch)
{
    return mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
}

/* An overlay that the worker mounts there later then reaches runsc's own mount namespaces. */
static int share_workspace(struct runsc_launch *launch)
{
    return mount(NULL, GUEST_WORKSPACE_PARENT, NULL, MS_REC | MS_SHARED, NULL);
}

static int make_folder(struct runsc_launch *launch)
{
    uid_t owner = launch->cell->policy->uid + USERS_ROOT_OFFSET;
    if (mount("runsc", BUNDLE_FOLDER, "tmpfs", MS_NOSUID, "mode=755") < 0 ||
        mkdir(BUNDLE_ROOT, 0755) < 0 ||
        syscall(SYS_move_mount, launch->root, "", AT_FDCWD, BUNDLE_ROOT, CONFINE_MOVE_FROM_FD) < 0)
        return -1;
    if (launch->runsc->checkpoint->uses_kvm &&
        (mknod(KVM_DEVICE, S_IFCHR | 0600, makedev(KVM_MAJOR, KVM_MINOR)) < 0 ||
         chown(KVM_DEVICE, owner, owner) < 0))
        return -1;
    return chown(BUNDLE_FOLDER, owner, owner);
}

static int change_user(struct runsc_launch *launch)
{
    return users_enter_namespace(launch->runsc->users);
}

static int link_files(struct runsc_launch *launch)
{
    const struct gvisor_checkpoint *checkpoint = launch->runsc->checkpoint;
    if (chdir(BUNDLE_FOLDER) < 0)
        return -1;
    for (int i = CHECKPOINT_FIRST_FILE; i < checkpoint->held.count; i++) {
        char target[32];
        snprintf(target, sizeof target, "/proc/self/fd/%d", FIRST_HELD_FD + i);
        if (symlink(target, checkpoint->names[i]) < 0)
            return -1;
    }
    return 0;
}

/* Leaves this process with `input`, the log twice, the checkpoint's descriptors and no others. */
static int keep_descriptors(const struct runsc *runsc, int input)
{
    const struct packet_fds *held = &runsc->checkpoint->held;
    int fds[MOST_FDS] = {input, runsc->log, runsc->log}, count = FIRST_HELD_FD + held->count;
    memcpy(fds + FIRST_HELD_FD, held->fds, sizeof held->fds);
    for (int i = 0; i < count; i++)
        if ((fds[i] = fcntl(fds[i], F_DUPFD, count)) < 0)
            return -1;
    for (int i = 0; i < count; i++)
        if (dup3(fds[i], i, i == FIRST_HELD_FD + CHECKPOINT_RUNSC ? O_CLOEXEC : 0) < 0)
            return -1;
    return (int)syscall(SYS_close_range, count, ~0U, 0);
}

static int keep_own_descriptors(struct runsc_launch *launch)
{
    if (keep_descriptors(launch->runsc, launch->cell->fds[CELL_CONTROL_FD]) < 0)
        return -1;
    return launch->cell->fds[CELL_CONTROL_FD] = STDIN_FILENO;
}

static int say_ready(struct runsc_launch *launch)
{
    return (int)write(launch->cell->fds[CELL_CONTROL_FD], &(char){CELL_INIT_READY}, 1);
}

/* `command` ends with NULL. */
static int execute(const struct runsc *runsc, char *const *command)
{
    bool uses_kvm = runsc->checkpoint->uses_kvm;
    char *words[MOST_WORDS] = {"runsc", ("--root=" BUNDLE_FOLDER "/state"), "--network=none",
                               "--ignore-cgroups", "--overlay2=none"};
    char **end = words;
    while (*end)
        end++;
    *end++ = uses_kvm ? "--platform=kvm" : "--platform=systrap";
    if (uses_kvm)
        *end++ = "--platform_device_path=" KVM_DEVICE;
    while (*command)
        *end++ = *command++;
    *end = SANDBOX_NAME;
    return fexecve(FIRST_HELD_FD + CHECKPOINT_RUNSC, words, (char *[]){NULL});
}

static int execute_runsc(struct runsc_launch *launch)
{
    char *restore[] = {"restore", "--bundle=" BUNDLE_FOLDER, "--image-path=" BUNDLE_FOLDER, NULL};
    char *run[] = {"run", "--bundle=" BUNDLE_FOLDER, NULL};
    return execute(launch->runsc, launch->runsc->restores ? restore : run);
}

/* A step is either its own, or a stage of those that every cell takes. */
static const struct {
    const char *purpose;
    int (*take)(struct runsc_launch *);
    enum confine_stage stage;
} steps[] = {
    {.stage = CONFINE_RUNSC_ROOT},
    {"copy the root for the sandbox", copy_root},
    {"mount /proc", mount_proc},
    {.stage = CONFINE_RUNSC},
    {"share the workspace's mount", share_workspace},
    {"make runsc's folder", make_folder},
    {"enter the user namespace", change_user},
    {"link the checkpoint's files", link_files},
    {"set up the descriptors", keep_own_descriptors},
    {"tell the worker", say_ready},
    {"execute runsc", execute_runsc},
};

static const char *take_steps(struct confinement *cell, const void *runsc)
{
    struct runsc_launch launch = {runsc, cell};
    const char *failed = NULL;
    for (size_t i = 0; !failed && i < COUNT_OF(steps); i++)
        if (!steps[i].take)
            failed = confine_take_steps(steps[i].stage, cell);
        else if (steps[i].take(&launch) < 0)
            failed = steps[i].purpose;
    return failed;
}

pid_t runsc_start(const struct runsc *runsc, const struct confinement *confinement, int *pidfd)
{
    struct confinement cell = *confinement;
    cell.take_steps = take_steps;
    cell.context = runsc;
    return confine_start(&cell, pidfd);
}

/* The sandbox is left running, because its end would be the cell's, and so this command's too. */
bool runsc_checkpoint(const struct runsc *runsc, int init_pidfd)
{
    char *command[] = {"checkpoint", "--compression=none", "--leave-running",
                       ("--image-path=" RUNSC_SAVED_FOLDER), NULL};
    pid_t child = setns(init_pidfd, CLONE_NEWPID) < 0 ? -1 : fork();
    if (child == 0) {
        if (setns(init_pidfd, CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) == 0 &&
            users_enter_namespace(runsc->users) == 0 && keep_descriptors(runsc, runsc->log) == 0)
            execute(runsc, command);
        perror("cannot start runsc checkpoint");
        _exit(1);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int runsc_make_log(int ends[2])
{
    return pipe2(ends, O_CLOEXEC | O_NONBLOCK);
}

void runsc_explain(int log, struct fault *fault)
{
    char said[400];
    ssize_t size = read(log, said, sizeof said);
    AUTO_BUFFER struct buffer text = {0};
    if (size <= 0)
        return;
    text_repair(&text, said, (size_t)size - (said[size - 1] == '\n'));
    fault_append(fault, "; runsc said: ");
    fault_append(fault, buffer_text(&text));
}
