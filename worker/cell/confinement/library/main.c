/*
 * libconfine.so, through which a Python template and its forks take their steps of confinement and
 * learn the protocol's constants. worker/runtimes/python/confinement.py loads it.
 *
 * It is built on the host but runs against the image's libc. So it is linked against none, which
 * leaves its symbols without versions, and its sources may call only what every glibc has long had.
 * It holds no privilege itself: in a runner, the kernel refuses these calls as it would any others.
 */
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "worker/cell/confinement/fork_request.h"

#pragma GCC visibility push(default)
const int library_requests_fd = FORK_REQUESTS_FD;
const int library_max_request = CELL_MAX_REQUEST;
const char library_parked[] = {CELL_PARKED, 0};
const char library_warming[] = {CELL_WARMING, 0};
const char library_exiting[] = {CELL_EXITING, 0};
const char library_warm[] = CELL_WARM;
const char library_job_folder[] = CELL_JOB_FOLDER;

/* Those that return an int return -1 and set errno on failure. */
int library_restrict_template(void);
/* These two wait for a request, which this process then holds. A child inherits it. */
int library_await_fork_request(void);
int library_await_runner_request(int worker);
/* In the parent, after forking. Returns a cell's status pipe, which stays open, or else -1. */
int library_release_request(void);
/* In the child: each returns its socket to the worker. A runner that fails says why and exits. */
int library_become_fork(void);
int library_become_runner(void);
/* Has this process's next child born in the PID namespace of the requested cell. */
int library_aim_at_cell(void);
void library_report_failure(int control, const char *purpose, const char *cause);
#pragma GCC visibility pop

static struct fork_request request;

int library_restrict_template(void)
{
    return confine_take_steps(CONFINE_TEMPLATE, &(struct confinement){0}) ? -1 : 0;
}

int library_await_fork_request(void)
{
    return fork_request_receive(FORK_REQUESTS_FD, FORK_FOR_WORKER, &request);
}

int library_await_runner_request(int worker)
{
    return fork_request_receive(worker, FORK_INTO_CELL, &request);
}

int library_release_request(void)
{
    int status = take_fd(&request.cell.fds[CELL_STATUS_FD]);
    fork_request_close(&request);
    return status;
}

int library_become_fork(void)
{
    if (close(FORK_REQUESTS_FD) < 0 || confine_take_steps(CONFINE_FORK, &request.cell))
        return -1;
    int worker = take_fd(&request.worker);
    fork_request_close(&request);
    return send(worker, &(char){FORK_GREETING}, 1, MSG_NOSIGNAL) < 0 ? -1 : worker;
}

int library_aim_at_cell(void)
{
    return setns(request.cell.init, CLONE_NEWPID);
}

int library_become_runner(void)
{
    const char *failed = confine_take_steps(CONFINE_RUNNER, &request.cell);
    int control = request.cell.fds[CELL_CONTROL_FD];
    if (!failed)
        return control;
    confine_report_failure(control, failed, strerror(errno));
    _exit(1);
}

void library_report_failure(int control, const char *purpose, const char *cause)
{
    confine_report_failure(control, purpose, cause);
}
