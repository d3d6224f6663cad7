#include "worker/cell/confinement/template.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "worker/cell/confinement/fork_request.h"
#include "worker/cell/confinement/root.h"

int template_become(const struct settings *settings, uid_t uid, const char *preset, int requests,
                    struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make namespaces");
    if (root_enter(settings->image, uid, fault) < 0)
        return -1;
    const char *failed = confine_take_steps(CONFINE_BEFORE_PYTHON, &(struct confinement){0});
    if (failed)
        return FAULT_ERRNO(fault, "sandbox", "the Python template cannot %s", failed);
    const unsigned long flags = MS_NOSUID | MS_NODEV;
    /* joblib gives up on processes for good if it cannot make a semaphore as it is imported. */
    if (mount("scratch", "/dev/shm", "tmpfs", flags, "size=1m") < 0 ||
        mount("scratch", "/tmp", "tmpfs", flags, "size=64m") < 0 ||
        mount("scratch", "/run", "tmpfs", flags, "size=64m") < 0 || mkdir(CELL_HOME, 0755) < 0 ||
        dup2(requests, FORK_REQUESTS_FD) < 0 || close(requests) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot prepare the Python template");
    char *words[] = {"/usr/bin/python3", CELL_ASSETS "/python/template.py", (char *)preset, NULL};
    execve(words[0], words, root_environment(&arena, settings));
    return FAULT_ERRNO(fault, "sandbox", "cannot execute the image's %s", words[0]);
}

int template_request_fork(const struct confine_policy *policy, int requests, struct fault *fault)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make a socket");
    AUTO_CLOSE int ours = pair[0], theirs = pair[1];
    if (fork_request_send_fork(requests, policy, theirs) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot reach the Python template");
    return take_fd(&ours);
}

int template_await_fork(int fork, struct fault *fault)
{
    char greeting = 0;
    if (recv(fork, &greeting, 1, 0) != 1 || greeting != FORK_GREETING)
        return FAULT(fault, "sandbox", "the Python template did not fork");
    return 0;
}

int template_request_runner(const struct confinement *confinement, int fork, int init_pidfd,
                            struct fault *fault)
{
    if (fork_request_send_runner(fork, confinement, init_pidfd) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot reach the worker's fork of the template");
    return 0;
}
