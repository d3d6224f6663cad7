#include "worker/cell/confinement/template.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "worker/cell/confinement/protocol.h"
#include "worker/cell/confinement/root.h"

enum { CELL_FDS = CELL_STATUS_FD + 1, MAX_FDS = 1 + CELL_FDS + CONFINE_MAX_ENTRANCES };
enum { REQUESTS_FD = 3 };

int template_become(const struct settings *settings, uid_t uid, const char *preset, int requests,
                    struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make namespaces");
    if (root_enter(settings->image, uid, fault) < 0)
        return -1;
    const unsigned long flags = MS_NOSUID | MS_NODEV;
    if (mount("proc", "/proc", "proc", flags | MS_NOEXEC, NULL) < 0 ||
        mount("scratch", "/tmp", "tmpfs", flags, "size=64m") < 0 ||
        mount("scratch", "/run", "tmpfs", flags, "size=64m") < 0 || mkdir("/run/home", 0755) < 0 ||
        sethostname("sandbox", strlen("sandbox")) < 0 || root_reset_process() < 0 ||
        dup2(requests, REQUESTS_FD) < 0 || close(requests) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot prepare the Python template");
    char *words[] = {"/usr/bin/python3", CELL_ASSETS "/python/template.py", (char *)preset, NULL};
    execve(words[0], words, root_environment(&arena, settings));
    return FAULT_ERRNO(fault, "sandbox", "cannot execute the image's %s", words[0]);
}

/* Sends a request with `fds` and then the entrances of `cgroup`, for which `fds` has room. */
static int send_request(int socket, const struct buffer *request, int fds[MAX_FDS], int count,
                        const struct cgroup_entrances *cgroup)
{
    memcpy(fds + count, cgroup->fds, (size_t)cgroup->count * sizeof(int));
    size_t size = (size_t)(count + cgroup->count) * sizeof(int);
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(MAX_FDS * sizeof(int))];
    } rights = {.room = {0}};
    rights.header = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&rights.header), fds, size);
    struct msghdr message = {
        .msg_iov = &(struct iovec){request->data, request->size},
        .msg_iovlen = 1,
        .msg_control = &rights,
        .msg_controllen = CMSG_SPACE(size),
    };
    return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int template_request_fork(const struct confine_policy *policy, int requests, struct fault *fault)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make a socket");
    AUTO_CLOSE int ours = pair[0], theirs = pair[1];
    AUTO_BUFFER struct buffer request = {0};
    buffer_add_text(&request, "F");
    if (send_request(requests, &request, (int[MAX_FDS]){theirs}, 1, &policy->slot) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot reach the Python template");
    return take_fd(&ours);
}

int template_await_fork(int fork, struct fault *fault)
{
    char greeting = 0;
    if (recv(fork, &greeting, 1, 0) != 1 || greeting != 'R')
        return FAULT(fault, "sandbox", "the Python template did not fork");
    return 0;
}

int template_request_runner(const struct confinement *confinement, int fork, int init_pidfd,
                            struct fault *fault)
{
    const struct confine_policy *policy = confinement->policy;
    AUTO_BUFFER struct buffer request = {0};
    buffer_printf(&request, "C%u%c", policy->uid, '\0');
    buffer_add(&request, policy->filter.data, policy->filter.size);
    int passed[MAX_FDS] = {init_pidfd};
    memcpy(passed + 1, confinement->fds, CELL_FDS * sizeof(int));
    if (send_request(fork, &request, passed, 1 + CELL_FDS, &confinement->cgroup) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot reach the worker's fork of the template");
    return 0;
}
