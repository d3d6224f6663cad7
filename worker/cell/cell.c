#include "worker/cell/cell.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "worker/cell/confinement/confine.h"
#include "worker/cell/confinement/template.h"

enum { PARK_PATIENCE_MS = 60000 };

static int make_pipe(int *ours, int *theirs, uid_t owner)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    *ours = ends[0];
    *theirs = ends[1];
    /* Opening /dev/stdout opens the pipe again, which only its owner may. */
    return fchown(*ours, owner, owner) < 0 ? -1 : fcntl(*ours, F_SETFL, O_NONBLOCK);
}

static int make_channels(struct cell *cell, int *theirs)
{
    uid_t uid = cell->factory->config->uid;
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    cell->control = pair[0];
    theirs[CELL_CONTROL_FD] = pair[1];
    /* A file, so that any amount of input can be given without waiting for it to be read. */
    cell->input = memfd_create("stdin", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (cell->input < 0 || (theirs[0] = fcntl(cell->input, F_DUPFD_CLOEXEC, 0)) < 0 ||
        setsockopt(cell->control, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0)
        return -1;
    for (int i = 0; i < 2; i++) {
        if (make_pipe(&cell->output[i], &theirs[1 + i], uid) < 0)
            return -1;
        fcntl(cell->output[i], F_SETPIPE_SZ, CELL_PIPE_BYTES);
    }
    return make_pipe(&cell->status, &theirs[CELL_STATUS_FD], 0);
}

/* Waits for a word from the cell, and returns the id of the process that said it. */
static pid_t expect(struct cell *cell, char word, struct fault *fault)
{
    char text[512] = "";
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(struct ucred))];
    } sender = {.room = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){text, sizeof text - 1},
                             .msg_iovlen = 1,
                             .msg_control = &sender,
                             .msg_controllen = sizeof sender};
    struct pollfd waits[] = {{cell->control, POLLIN}, {cell->init, POLLIN}};
    if (poll(waits, COUNT_OF(waits), PARK_PATIENCE_MS) == 0)
        return FAULT(fault, "sandbox", "a new cell did not get ready in %d ms", PARK_PATIENCE_MS);
    ssize_t size = recvmsg(cell->control, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size > 0 && text[0] == CELL_FAILED)
        return FAULT(fault, "sandbox", "a new cell failed to %s", text + 1);
    cell->warming_done = cell->warming_begun && text[0] != CELL_WARMING;
    if (size != 1 || (text[0] != word && text[0] != CELL_WARMING) ||
        sender.header.cmsg_type != SCM_CREDENTIALS)
        return FAULT(fault, "sandbox", "a new cell died before it was ready");
    struct ucred credentials;
    memcpy(&credentials, CMSG_DATA(&sender.header), sizeof credentials);
    return credentials.pid;
}

static int build(struct cell *cell, struct confinement *confinement, int fork, struct fault *fault)
{
    if (make_channels(cell, confinement->fds) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make the pipes of a cell");
    if (cgroup_open_entrances(&cell->cgroup, &confinement->cgroup) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot open the cgroup of a cell");
    if ((cell->init_pid = confine_start(confinement, &cell->init)) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make the namespaces of a cell");
    if (expect(cell, CELL_INIT_READY, fault) < 0)
        return -1;
    AUTO_FREE char *scratch = must_format("/proc/%d/root/run", cell->init_pid);
    if ((cell->scratch = io_open_dir(AT_FDCWD, scratch)) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot open %s", scratch);
    return cell->warm ? template_request_runner(confinement, fork, cell->init, fault) : 0;
}

struct cell *cell_create(struct cell_factory *factory, int fork, struct fault *fault)
{
    const struct child_config *config = factory->config;
    struct cell *cell = must_alloc(sizeof *cell);
    *cell = (struct cell){.factory = factory, .warm = fork != CELL_PLAIN, .output = {-1, -1}};
    cell->init = cell->program = cell->input = cell->control = cell->status = cell->scratch = -1;
    struct confinement confinement = {&factory->policy, {0}, {-1, -1, -1, -1, -1}, !cell->warm};
    AUTO_FREE char *name = must_format("%s-%" PRId64, factory->slot.name, ++factory->cells_made);
    bool built = cgroup_create(&cell->cgroup, &config->cgroups, name, config->cpu,
                               &config->settings.limits, fault) == 0 &&
                 build(cell, &confinement, fork, fault) == 0;
    for (size_t i = 0; i < COUNT_OF(confinement.fds); i++)
        close_fd(&confinement.fds[i]);
    cgroup_close_entrances(&confinement.cgroup);
    if (built)
        return cell;
    cell_destroy(cell);
    return NULL;
}

static bool shares_namespace(pid_t pid, pid_t other, const char *kind)
{
    char path[64], names[2][64] = {"", ""};
    for (int i = 0; i < 2; i++) {
        snprintf(path, sizeof path, "/proc/%d/ns/%s", i ? pid : other, kind);
        if (readlink(path, names[i], sizeof names[i] - 1) < 0)
            return false;
    }
    return same(names[0], names[1]);
}

/* A runner confines itself, so its word is not taken for it. */
static int check_runner(const struct cell *cell, pid_t pid, struct fault *fault)
{
    static const char *const kinds[] = {"pid", "mnt", "net", "ipc", "uts", "cgroup"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!shares_namespace(pid, cell->init_pid, kinds[i]))
            return FAULT(fault, "sandbox", "a runner is not in its cell's %s namespace", kinds[i]);
    uid_t uid = cell->factory->config->uid;
    AUTO_FREE char *path = must_format("/proc/%d/status", pid);
    AUTO_FREE char *ids = must_format("\nUid:\t%u\t%u\t%u\t%u\nGid:\t%u\t%u\t%u\t%u\n", uid, uid,
                                      uid, uid, uid, uid, uid, uid);
    const char *const needed[] = {ids, "\nCapPrm:\t0000000000000000\n",
                                  "\nCapBnd:\t0000000000000000\n", "\nNoNewPrivs:\t1\n",
                                  "\nSeccomp:\t2\n"};
    AUTO_BUFFER struct buffer status = {0};
    io_read_file(AT_FDCWD, path, &status, MB);
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!strstr(buffer_text(&status), needed[i]))
            return FAULT(fault, "sandbox", "a runner is not confined: its %.*s is wrong",
                         (int)strcspn(needed[i] + 1, ":"), needed[i] + 1);
    if (cgroup_count_processes(&cell->cgroup) != 2)
        return FAULT(fault, "sandbox", "a runner is not in its cell's cgroup");
    return 0;
}

static int adopt(struct cell *cell, pid_t pid, struct fault *fault)
{
    AUTO_CLOSE int program = (int)syscall(SYS_pidfd_open, pid, 0);
    if (program < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot watch a parked process");
    if (cell->warm && check_runner(cell, pid, fault) < 0)
        return -1;
    cell->program = take_fd(&program);
    cell->program_pid = pid;
    return 0;
}

int cell_await(struct cell *cell, struct fault *fault)
{
    if (cell->parked)
        return 0;
    pid_t pid = expect(cell, CELL_PARKED, fault);
    if (pid < 0 || (cell->program < 0 && adopt(cell, pid, fault) < 0))
        return -1;
    struct cgroup_usage usage;
    cgroup_measure(&cell->cgroup, &usage);
    cell->parked_cpu_us = usage.cpu_us;
    cell->parked = true;
    return 0;
}

void cell_warm(struct cell *cell)
{
    cell->warming_begun = true;
    cell->parked = send(cell->control, CELL_WARM, strlen(CELL_WARM), MSG_NOSIGNAL) < 0;
    /* One that has died is replaced when it is taken. */
    cell->warming_done = cell->parked;
}

bool cell_is_alive(const struct cell *cell)
{
    struct pollfd ends[] = {{cell->init, POLLIN}, {cell->program, POLLIN}, {cell->status, POLLIN}};
    return poll(ends, COUNT_OF(ends), 0) == 0;
}

bool cell_hold(struct cell *cell)
{
    /* While it has not exited, its id is not anyone else's. */
    if (poll(&(struct pollfd){cell->program, POLLIN}, 1, 0) != 0)
        return false;
    cell->held = ptrace(PTRACE_SEIZE, cell->program_pid, NULL, NULL) == 0;
    return cell->held && ptrace(PTRACE_INTERRUPT, cell->program_pid, NULL, NULL) == 0;
}

/* The kernel kills the rest of a PID namespace with its init, and reaps that last. */
void cell_condemn(const struct cell *cell)
{
    syscall(SYS_pidfd_send_signal, cell->init, SIGKILL, NULL, 0);
}

void cell_defer(const struct cell *cell, bool deferred)
{
    if (cell->held)
        sched_setscheduler(cell->program_pid, deferred ? SCHED_IDLE : SCHED_OTHER,
                           &(struct sched_param){0});
}

int cell_next_to_end(const struct cell *cell)
{
    return cell->held ? cell->program : cell->init;
}

bool cell_collect(struct cell *cell)
{
    /* A tracer has to collect the death before the parent can. */
    int status = 0;
    if (cell->held)
        cell->held =
            waitpid(cell->program_pid, &status, __WALL) < 0 ? errno == EINTR : WIFSTOPPED(status);
    else if (!cell->ended)
        cell->ended = waitpid(cell->init_pid, NULL, 0) > 0 || errno != EINTR;
    return cell->ended;
}

void cell_kill(struct cell *cell)
{
    if (cell->init < 0)
        return;
    cell_condemn(cell);
    cell_defer(cell, false);
    while (!cell_collect(cell))
        continue;
}

void cell_destroy(struct cell *cell)
{
    if (!cell)
        return;
    cell_kill(cell);
    int *fds[] = {&cell->init,      &cell->program, &cell->input,  &cell->output[0],
                  &cell->output[1], &cell->control, &cell->status, &cell->scratch};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close_fd(fds[i]);
    cgroup_remove(&cell->cgroup);
    free(cell);
}

int cell_write_job_file(const struct cell *cell, const char *name, const void *data, size_t size)
{
    AUTO_FREE char *path = must_format("job/%s", name);
    return io_write_file(cell->scratch, path, data, size, 0644);
}

int cell_open_job_file(const struct cell *cell, const char *name)
{
    AUTO_FREE char *path = must_format("job/%s", name);
    AUTO_CLOSE int fd = io_open_beneath(cell->scratch, path, O_RDONLY);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? take_fd(&fd) : -1;
}
