/*
 * libconfine.so, through which a Python template and its forks take their steps of confinement and
 * learn the protocol's constants. worker/runtimes/python/confinement.py loads it.
 *
 * It is built on the host but runs against the image's libc. So it is linked against none, which
 * leaves its symbols without versions, and its sources may call only what every glibc has long had.
 * It holds no privilege itself: in a runner, the kernel refuses these calls as it would any others.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "worker/cell/confinement/fork_request.h"
#include "worker/cell/confinement/library/fork_server.h"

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
/* Waits for a worker's request for a fork, which this process then holds. A child inherits it. */
int library_await_fork_request(void);
/* In the parent, after forking. */
void library_release_request(void);
/* In the child. Returns its socket to the worker. */
int library_become_fork(void);
/* See fork_server_serve. */
int library_become_runner(int worker);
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

void library_release_request(void)
{
    fork_request_close(&request);
}

int library_become_fork(void)
{
    if (close(FORK_REQUESTS_FD) < 0 || confine_take_steps(CONFINE_FORK, &request.cell))
        return -1;
    int worker = take_fd(&request.worker);
    fork_request_close(&request);
    return send(worker, &(char){FORK_GREETING}, 1, MSG_NOSIGNAL) < 0 ? -1 : worker;
}

int library_become_runner(int worker)
{
    return fork_server_serve(worker);
}

void library_report_failure(int control, const char *purpose, const char *cause)
{
    confine_report_failure(control, purpose, cause);
}
