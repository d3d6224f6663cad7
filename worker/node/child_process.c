#include "worker/node/child_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/passing.h"
#include "worker/child/link.h"
#include "worker/privileges/allow_lists.h"

enum { READ_BYTES = 256 * 1024, KEPT_BYTES = 1024 * 1024, MAX_FDS = 16, KILL_PATIENCE_MS = 5000 };

struct child_process {
    struct ev_loop *loop;
    struct child_process_owner owner; /* zeroed once it is abandoned */
    pid_t pid;
    ev_io reader, writer, ending;
    ev_io listener; /* of its allow-list; the descriptor is -1 until the child has sent it */
    struct buffer in, out;
    LIST_ENTRY(child_process) others; /* once it is abandoned */
    size_t sent;                      /* of `out` */
};

static LIST_HEAD(, child_process) abandoned;

static _Noreturn void become(const char *role, pid_t node, const int *fds, int count)
{
    /* Nothing of the node's environment is passed on, but for the sanitizers' options. */
    char *environment[8] = {0};
    for (size_t i = 0, kept = 0; environ[i] && kept + 1 < COUNT_OF(environment); i++)
        if (starts_with(environ[i], "ASAN_OPTIONS=") || starts_with(environ[i], "UBSAN_OPTIONS="))
            environment[kept++] = environ[i];
    int moved[MAX_FDS];
    bool ready = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == node && setsid() >= 0 &&
                 dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0 &&
                 dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
    for (int i = 0; i < count; i++)
        moved[i] = fcntl(fds[i], F_DUPFD, CHILD_LINK_FD + count);
    for (int i = 0; i < count; i++)
        ready = ready && dup2(moved[i], CHILD_LINK_FD + i) >= 0;
    sigset_t none;
    sigemptyset(&none);
    if (ready && syscall(SYS_close_range, CHILD_LINK_FD + count, ~0U, 0) == 0 &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execve("/proc/self/exe", (char *[]){"sandpool-worker", "--role", (char *)role, NULL},
               environment);
    perror("sandpool-worker: cannot start a child");
    _exit(EXIT_FAILURE);
}

static void empty(struct buffer *buffer)
{
    if (buffer->room > KEPT_BYTES)
        buffer_free(buffer);
    buffer_truncate(buffer, 0);
}

static void flush(struct child_process *child)
{
    ssize_t sent = send(child->writer.fd, child->out.data + child->sent,
                        child->out.size - child->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    child->sent += (size_t)max_of(sent, 0);
    if (child->sent < child->out.size && (sent >= 0 || errno == EAGAIN || errno == EINTR)) {
        ev_io_start(child->loop, &child->writer);
        return;
    }
    ev_io_stop(child->loop, &child->writer);
    empty(&child->out);
    child->sent = 0;
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    flush(watcher->data);
}

void child_process_send(struct child_process *child, const struct message *message)
{
    link_append(&child->out, message);
    flush(child);
}

/* The caller stays halted, so it never takes the refusal for an answer. */
static void on_refused_call(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct child_process *child = watcher->data;
    AUTO_FREE char *call = allow_lists_take_report(watcher->fd);
    if (!call || !child->owner.on_broken) {
        /* No process uses the filter any more, or the caller was interrupted and will try again. */
        struct pollfd state = {watcher->fd, POLLIN};
        if (poll(&state, 1, 0) > 0 && state.revents != POLLIN)
            ev_io_stop(loop, watcher);
        return;
    }
    AUTO_FREE char *how = must_format("made the system call %s, which its allow-list lacks", call);
    child->owner.on_broken(child->owner.context, how);
}

/* Returns whether anything was read. */
static bool receive(struct child_process *child)
{
    AUTO_CLOSE int attached = -1;
    ssize_t got = passing_receive(child->reader.fd, buffer_reserve(&child->in, READ_BYTES),
                                  READ_BYTES, MSG_DONTWAIT, &attached);
    if (attached >= 0 && child->listener.fd < 0) {
        ev_io_set(&child->listener, attached, EV_READ);
        ev_io_start(child->loop, &child->listener);
        take_fd(&attached);
    }
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        ev_io_stop(child->loop, &child->reader);
    if (got <= 0)
        return false;
    buffer_grew(&child->in, (size_t)got);
    while (child->owner.on_message) {
        AUTO_ARENA struct arena arena = {0};
        struct message message;
        ssize_t size = link_parse(&child->in, &arena, &message);
        if (size < 0)
            child->owner.on_broken(child->owner.context, "sent a malformed message");
        if (size <= 0)
            break;
        if (message.kind != MESSAGE_FILTER)
            child->owner.on_message(child->owner.context, &message);
        buffer_drop_front(&child->in, (size_t)size);
    }
    if (child->in.size == 0)
        empty(&child->in);
    return true;
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    receive(watcher->data);
}

static void release(struct child_process *child)
{
    if (!child->owner.on_exit)
        LIST_REMOVE(child, others);
    ev_io_stop(child->loop, &child->reader);
    ev_io_stop(child->loop, &child->writer);
    ev_io_stop(child->loop, &child->ending);
    ev_io_stop(child->loop, &child->listener);
    close_fd(&child->listener.fd);
    close(child->reader.fd);
    close(child->ending.fd);
    buffer_free(&child->in);
    buffer_free(&child->out);
    free(child);
}

static void on_ended(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct child_process *child = watcher->data;
    int status = 0;
    waitpid(child->pid, &status, 0);
    while (receive(child))
        continue;
    AUTO_FREE char *how = WIFEXITED(status)
                              ? must_format("exited with status %d", WEXITSTATUS(status))
                              : must_format("was ended by signal %d", WTERMSIG(status));
    if (child->owner.on_exit)
        child->owner.on_exit(child->owner.context, how);
    release(child);
}

struct child_process *child_process_start(struct ev_loop *loop, const char *role,
                                          const struct child_config *config, const int *fds,
                                          int fd_count, const struct child_process_owner *owner)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return NULL;
    AUTO_CLOSE int ours = pair[0], theirs = pair[1];
    int passed[MAX_FDS] = {theirs};
    for (int i = 0; i < fd_count; i++)
        passed[1 + i] = fds[i];
    pid_t node = getpid(), pid = fork();
    if (pid == 0)
        become(role, node, passed, 1 + fd_count);
    int pidfd = pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0) {
        if (pid > 0 && kill(pid, SIGKILL) == 0)
            waitpid(pid, NULL, 0);
        return NULL;
    }
    struct child_process *child = must_alloc(sizeof *child);
    *child = (struct child_process){.loop = loop, .owner = *owner, .pid = pid};
    ev_io_init(&child->writer, on_writable, ours, EV_WRITE);
    ev_io_init(&child->reader, on_readable, take_fd(&ours), EV_READ);
    ev_io_init(&child->ending, on_ended, pidfd, EV_READ);
    ev_io_init(&child->listener, on_refused_call, -1, EV_READ);
    child->listener.data = child->reader.data = child->writer.data = child->ending.data = child;
    ev_io_start(loop, &child->reader);
    ev_io_start(loop, &child->ending);
    child_process_send(child, &(struct message){MESSAGE_CONFIG, .body = (const char *)config,
                                                .size = sizeof *config});
    return child;
}

bool child_process_has_children(const struct child_process *child)
{
    AUTO_FREE char *path = must_format("/proc/%d/task/%d/children", child->pid, child->pid);
    AUTO_BUFFER struct buffer list = {0};
    return io_read_file(AT_FDCWD, path, &list, MB) < 0 || list.size;
}

void child_process_abandon(struct child_process *child)
{
    child->owner = (struct child_process_owner){0};
    LIST_INSERT_HEAD(&abandoned, child, others);
    ev_io_stop(child->loop, &child->reader);
    ev_io_stop(child->loop, &child->writer);
    kill(child->pid, SIGKILL);
}

void child_process_hang_up(struct child_process *child)
{
    shutdown(child->reader.fd, SHUT_RDWR);
}

void child_process_finish(struct child_process *child, int64_t deadline_ms)
{
    struct pollfd ending = {child->ending.fd, POLLIN};
    poll(&ending, 1, (int)max_of(deadline_ms - monotonic_ms(), 0));
    kill(child->pid, SIGKILL);
    poll(&ending, 1, KILL_PATIENCE_MS);
    waitpid(child->pid, NULL, WNOHANG);
    release(child);
}

void child_process_finish_abandoned(void)
{
    while (!LIST_EMPTY(&abandoned))
        child_process_finish(LIST_FIRST(&abandoned), 0);
}
