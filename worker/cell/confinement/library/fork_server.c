#include "worker/cell/confinement/library/fork_server.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/cell/confinement/fork_request.h"

/* Far more than a worker keeps parked, running and dying. */
enum { MOST_RUNNERS = 64 };

static struct runner {
    pid_t pid;  /* 0 for a free place */
    int status; /* the pipe of its cell */
} runners[MOST_RUNNERS];

static struct fork_request request;

static void complain(const char *problem)
{
    dprintf(STDERR_FILENO, "python template: %s: %s\n", problem, strerror(errno));
}

static struct runner *find_runner(pid_t pid)
{
    for (size_t i = 0; i < COUNT_OF(runners); i++)
        if (runners[i].pid == pid)
            return &runners[i];
    errno = EAGAIN;
    return NULL;
}

/*
 * A cell's init cannot exit until its runner has been reaped. A runner that the worker holds with
 * ptrace can be dead long before that is possible. A pidfd would report the first, and waiting then
 * would keep this process from serving that worker. So it goes by SIGCHLD.
 */
static void reap(int signals)
{
    struct signalfd_siginfo signal;
    if (read(signals, &signal, sizeof signal) < 0)
        return;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct runner *runner = find_runner(pid);
        if (!runner)
            continue;
        /* The worker stops listening once it has the exit code from the runner itself. */
        if (write(runner->status, &status, sizeof status) < 0 && errno != EPIPE)
            complain("cannot report how a runner ended");
        close_fd(&runner->status);
        runner->pid = 0;
    }
}

static bool receive(int worker)
{
    if (fork_request_receive(worker, FORK_INTO_CELL, &request) == 0)
        return true;
    if (errno == EPIPE)
        _exit(0);
    bool may_pass = errno == EBADMSG || errno == EINTR;
    complain("cannot read a request");
    if (!may_pass)
        _exit(1);
    return false;
}

/* Returns whether this is the child. */
static bool fork_into_cell(void)
{
    struct runner *runner = find_runner(0);
    pid_t pid = !runner || setns(request.cell.init, CLONE_NEWPID) < 0 ? -1 : fork();
    if (pid == 0)
        return true;
    if (pid < 0)
        complain("cannot fork into a cell");
    else
        *runner = (struct runner){pid, take_fd(&request.cell.fds[CELL_STATUS_FD])};
    fork_request_close(&request);
    return false;
}

static int become_runner(void)
{
    const char *failed = confine_take_steps(CONFINE_RUNNER, &request.cell);
    int control = request.cell.fds[CELL_CONTROL_FD];
    if (!failed)
        return control;
    confine_report_failure(control, failed, strerror(errno));
    _exit(1);
}

int fork_server_serve(int worker)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int signals = signalfd(-1, &children, SFD_CLOEXEC);
    if (signals < 0) {
        complain("cannot watch for SIGCHLD");
        _exit(1);
    }
    for (;;) {
        struct pollfd waits[] = {{signals, POLLIN}, {worker, POLLIN}};
        poll(waits, COUNT_OF(waits), -1);
        if (waits[0].revents)
            reap(signals);
        if (waits[1].revents && receive(worker) && fork_into_cell())
            break;
    }
    sigprocmask(SIG_UNBLOCK, &children, NULL);
    return become_runner();
}
