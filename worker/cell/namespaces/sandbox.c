#include "worker/cell/namespaces/sandbox.h"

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
#include "worker/cell/gvisor/guest_protocol.h"
#include "worker/cell/gvisor/overhead.h"
#include "worker/cell/gvisor/runsc.h"

enum { PARK_PATIENCE_MS = 60000, PIPE_BYTES = 256 * 1024, EXPLAINED_BYTES = 1000 };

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

static int make_channels(struct sandbox *sandbox, int *theirs)
{
    uid_t uid = sandbox->factory->config->uid;
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    sandbox->control = pair[0];
    theirs[CELL_CONTROL_FD] = pair[1];
    /* A file, so that any amount of input can be given without waiting for it to be read. */
    sandbox->input = memfd_create("stdin", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (sandbox->input < 0 || (theirs[0] = fcntl(sandbox->input, F_DUPFD_CLOEXEC, 0)) < 0 ||
        setsockopt(sandbox->control, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0)
        return -1;
    for (int i = 0; i < 2; i++) {
        if (make_pipe(&sandbox->output[i], &theirs[1 + i], uid) < 0)
            return -1;
        fcntl(sandbox->output[i], F_SETPIPE_SZ, PIPE_BYTES);
    }
    return make_pipe(&sandbox->status, &theirs[CELL_STATUS_FD], 0);
}

/* Waits for a word from the cell, and returns the id of the process that said it. */
static pid_t expect(struct sandbox *sandbox, char word, struct fault *fault)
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
    struct pollfd waits[] = {{sandbox->control, POLLIN}, {sandbox->init, POLLIN}};
    if (poll(waits, COUNT_OF(waits), PARK_PATIENCE_MS) == 0)
        return FAULT(fault, "sandbox", "a new cell did not get ready in %d ms", PARK_PATIENCE_MS);
    ssize_t size = recvmsg(sandbox->control, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size > 0 && text[0] == CELL_FAILED)
        return FAULT(fault, "sandbox", "a new cell failed to %s", text + 1);
    sandbox->warming_done = sandbox->warming_begun && text[0] != CELL_WARMING;
    if (size != 1 || (text[0] != word && text[0] != CELL_WARMING) ||
        sender.header.cmsg_type != SCM_CREDENTIALS)
        return FAULT(fault, "sandbox", "a new cell died before it was ready");
    struct ucred credentials;
    memcpy(&credentials, CMSG_DATA(&sender.header), sizeof credentials);
    return credentials.pid;
}

/* The program's descriptors wait in the control socket until the sandbox has been restored. */
static pid_t restore(struct sandbox *sandbox, const struct confinement *confinement,
                     const struct gvisor_checkpoint *checkpoint)
{
    const int *fds = confinement->fds;
    struct packet_fds given = {GUEST_ATTACHED_FDS, {fds[0], fds[1], fds[2], fds[CELL_STATUS_FD]}};
    char kind = sandbox->warm ? GUEST_WARM : GUEST_PLAIN;
    int ends[2];
    if (packet_send(sandbox->control, &kind, 1, &given) < 0 || runsc_make_log(ends) < 0)
        return -1;
    sandbox->log = ends[0];
    AUTO_CLOSE int log = ends[1];
    struct runsc runsc = {checkpoint, true, sandbox->factory->users, log};
    return runsc_start(&runsc, confinement, &sandbox->init);
}

static int build(struct sandbox *sandbox, struct confinement *confinement, struct disk *disk,
                 const struct sandbox_origin *origin, struct fault *fault)
{
    if (make_channels(sandbox, confinement->fds) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make the pipes of a cell");
    if (cgroup_open_entrances(&sandbox->cgroup, &confinement->cgroup) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot open the cgroup of a cell");
    if (disk->dir >= 0 &&
        disk_share_create(&sandbox->share, disk, confinement->policy->uid, &confinement->disk) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make a cell's folders on the worker's disk");
    sandbox->init_pid = sandbox->is_gvisor ? restore(sandbox, confinement, origin->checkpoint)
                                           : confine_start(confinement, &sandbox->init);
    if (sandbox->init_pid < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make the namespaces of a cell");
    if (expect(sandbox, CELL_INIT_READY, fault) < 0)
        return -1;
    AUTO_FREE char *scratch = must_format("/proc/%d/root/run", sandbox->init_pid);
    if ((sandbox->scratch = io_open_dir(AT_FDCWD, scratch)) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot open %s", scratch);
    if (!sandbox->warm || sandbox->is_gvisor)
        return 0;
    return template_request_runner(confinement, origin->fork, sandbox->init, fault);
}

/* What the cgroup must allow for a parked program to have these limits. */
static struct limits host_limits(const struct sandbox *sandbox, const struct limits *limits)
{
    return sandbox->is_gvisor ? overhead_add(limits) : *limits;
}

struct sandbox *sandbox_create(struct cell_factory *factory, const struct sandbox_origin *origin,
                               struct fault *fault)
{
    const struct cell_config *config = factory->config;
    struct sandbox *sandbox = must_alloc(sizeof *sandbox);
    *sandbox = (struct sandbox){.factory = factory,
                                .warm = origin->warm,
                                .is_gvisor = origin->checkpoint,
                                .log = -1,
                                .output = {-1, -1}};
    sandbox->limits = config->settings->limits;
    sandbox->init = sandbox->program = sandbox->input = sandbox->control = sandbox->status =
        sandbox->scratch = -1;
    struct confinement confinement = {
        &factory->policy, {0}, {-1, -1, -1, -1, -1}, !sandbox->warm, .disk = {-1, -1}};
    AUTO_FREE char *name = must_format("%s-%" PRId64, factory->slot.name, ++factory->cells_made);
    struct limits allowed = host_limits(sandbox, &sandbox->limits);
    bool built = cgroup_create(&sandbox->cgroup, &config->host->cgroups, name, config->cpu,
                               &allowed, fault) == 0 &&
                 build(sandbox, &confinement, &factory->disk, origin, fault) == 0;
    for (size_t i = 0; i < COUNT_OF(confinement.fds); i++)
        close_fd(&confinement.fds[i]);
    close_fd(&confinement.disk.workspace);
    close_fd(&confinement.disk.tmp);
    cgroup_close_entrances(&confinement.cgroup);
    if (built)
        return sandbox;
    sandbox_destroy(sandbox);
    return NULL;
}

int sandbox_set_limits(struct sandbox *sandbox, const struct limits *limits, struct fault *fault)
{
    const struct limits *parked = &sandbox->limits;
    bool more_memory = limits->memory_mb > parked->memory_mb;
    struct limits allowed = host_limits(sandbox, limits);
    if (more_memory && cgroup_raise_memory(&sandbox->cgroup, allowed.memory_mb) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot raise the memory limit");
    if (limits->processes != parked->processes &&
        cgroup_limit_processes(&sandbox->cgroup, allowed.processes) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot change the limit on processes");
    if ((more_memory || limits->workspace_files > parked->workspace_files) &&
        confine_resize_scratch(sandbox->scratch, limits) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot enlarge the cell's scratch folders");
    sandbox->limits = *limits;
    return 0;
}

int sandbox_tell_memory(const struct sandbox *sandbox, int64_t memory_mb, struct fault *fault)
{
    AUTO_FREE char *megabytes = must_format("%" PRId64 "\n", memory_mb);
    if (sandbox_write_job_file(sandbox, "memory_mb", megabytes, strlen(megabytes)) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot tell the program its memory limit");
    return 0;
}

static void note_parked_cpu(struct sandbox *sandbox)
{
    struct cgroup_usage usage;
    cgroup_measure(&sandbox->cgroup, &usage);
    sandbox->parked_cpu_us = usage.cpu_us;
}

/* What a command has printed or spent ahead of its run is not the run's. */
static void forget_loading(struct sandbox *sandbox)
{
    static char printed[PIPE_BYTES];
    for (int i = 0; i < 2; i++)
        while (read(sandbox->output[i], printed, sizeof printed) == sizeof printed)
            continue;
    note_parked_cpu(sandbox);
}

int sandbox_begin_run(struct sandbox *sandbox, int64_t memory_mb)
{
    if (sandbox->ahead_memory_mb)
        forget_loading(sandbox);
    /* It was parked with the pool's limit. A higher one is in force already. */
    bool lowered = memory_mb < sandbox->factory->config->settings->limits.memory_mb;
    if (!sandbox->is_gvisor)
        return lowered ? cgroup_limit_memory(&sandbox->cgroup, memory_mb) : 0;
    struct guest_start start = {.processes = sandbox->limits.processes};
    send(sandbox->control, &start, sizeof start, MSG_NOSIGNAL);
    return cgroup_limit_memory(&sandbox->cgroup, memory_mb + overhead_run_mb(sandbox->own_bytes));
}

int sandbox_explain(const struct sandbox *sandbox, struct fault *fault)
{
    if (sandbox->is_gvisor)
        runsc_explain(sandbox->log, fault);
    char said[EXPLAINED_BYTES] = "; it said: ";
    size_t used = strlen(said);
    if (sandbox->ahead_memory_mb && !sandbox->parked &&
        read(sandbox->output[1], said + used, sizeof said - used - 1) > 0)
        fault_append(fault, said);
    return -1;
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
static int check_runner(const struct sandbox *sandbox, pid_t pid, struct fault *fault)
{
    static const char *const kinds[] = {"pid", "mnt", "net", "ipc", "uts", "cgroup"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!shares_namespace(pid, sandbox->init_pid, kinds[i]))
            return FAULT(fault, "sandbox", "a runner is not in its cell's %s namespace", kinds[i]);
    uid_t uid = sandbox->factory->config->uid;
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
    if (cgroup_count_processes(&sandbox->cgroup) != 2)
        return FAULT(fault, "sandbox", "a runner is not in its cell's cgroup");
    return 0;
}

static int adopt(struct sandbox *sandbox, pid_t pid, struct fault *fault)
{
    AUTO_CLOSE int program = (int)syscall(SYS_pidfd_open, pid, 0);
    if (program < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot watch a parked process");
    if (sandbox->warm && !sandbox->is_gvisor && check_runner(sandbox, pid, fault) < 0)
        return -1;
    sandbox->program = take_fd(&program);
    sandbox->program_pid = pid;
    return 0;
}

int sandbox_await(struct sandbox *sandbox, struct fault *fault)
{
    if (sandbox->parked)
        return 0;
    pid_t pid = expect(sandbox, CELL_PARKED, fault);
    if (pid < 0)
        return sandbox_explain(sandbox, fault);
    if (sandbox->is_gvisor)
        sandbox->own_bytes = max_of(cgroup_memory_bytes(&sandbox->cgroup), 0);
    if (sandbox->program < 0 && adopt(sandbox, pid, fault) < 0)
        return -1;
    note_parked_cpu(sandbox);
    sandbox->parked = true;
    return 0;
}

int sandbox_start_ahead(struct sandbox *sandbox, const char *const *command, int64_t memory_mb,
                        struct fault *fault)
{
    AUTO_BUFFER struct buffer request = {0};
    buffer_add(&request, CELL_AHEAD, sizeof CELL_AHEAD);
    for (; *command; command++)
        buffer_add(&request, *command, strlen(*command) + 1);
    if (sandbox_tell_memory(sandbox, memory_mb, fault) < 0)
        return -1;
    if (send(sandbox->control, request.data, request.size, MSG_NOSIGNAL) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot start a command in a parked cell");
    sandbox->ahead_memory_mb = memory_mb;
    sandbox->parked = false;
    return 0;
}

/* It leads a process group, whose id is not anyone else's while it has not exited. */
void sandbox_suspend(const struct sandbox *sandbox, bool suspended)
{
    if (!io_is_readable(sandbox->program, 0))
        kill(-sandbox->program_pid, suspended ? SIGSTOP : SIGCONT);
}

void sandbox_warm(struct sandbox *sandbox)
{
    sandbox_pause(sandbox, false);
    sandbox->is_resting = false;
    sandbox->warming_begun = true;
    sandbox->parked = send(sandbox->control, CELL_WARM, strlen(CELL_WARM), MSG_NOSIGNAL) < 0;
    /* One that has died is replaced when it is taken. */
    sandbox->warming_done = sandbox->parked;
}

bool sandbox_is_alive(const struct sandbox *sandbox)
{
    struct pollfd ends[] = {{sandbox->init, POLLIN},
                            {sandbox->program, POLLIN},
                            {sandbox->status, POLLIN},
                            {sandbox->ahead_memory_mb ? sandbox->cgroup.oom_events : -1, POLLIN}};
    return poll(ends, COUNT_OF(ends), 0) == 0;
}

void sandbox_pause(const struct sandbox *sandbox, bool paused)
{
    if (sandbox->is_gvisor)
        syscall(SYS_pidfd_send_signal, sandbox->program, paused ? SIGSTOP : SIGCONT, NULL, 0);
}

bool sandbox_hold(struct sandbox *sandbox)
{
    /* While it has not exited, its id is not anyone else's. */
    if (io_is_readable(sandbox->program, 0))
        return false;
    sandbox->held = ptrace(PTRACE_SEIZE, sandbox->program_pid, NULL, NULL) == 0;
    return sandbox->held && ptrace(PTRACE_INTERRUPT, sandbox->program_pid, NULL, NULL) == 0;
}

/* The kernel kills the rest of a PID namespace with its init, and reaps that last. */
void sandbox_condemn(const struct sandbox *sandbox)
{
    syscall(SYS_pidfd_send_signal, sandbox->init, SIGKILL, NULL, 0);
}

void sandbox_defer(const struct sandbox *sandbox, bool deferred)
{
    if (sandbox->held)
        sched_setscheduler(sandbox->program_pid, deferred ? SCHED_IDLE : SCHED_OTHER,
                           &(struct sched_param){0});
}

int sandbox_next_to_end(const struct sandbox *sandbox)
{
    return sandbox->held ? sandbox->program : sandbox->init;
}

bool sandbox_collect(struct sandbox *sandbox)
{
    /* A tracer has to collect the death before the parent can. */
    int status = 0;
    if (sandbox->held)
        sandbox->held = waitpid(sandbox->program_pid, &status, __WALL) < 0 ? errno == EINTR
                                                                           : WIFSTOPPED(status);
    else if (!sandbox->ended)
        sandbox->ended = waitpid(sandbox->init_pid, NULL, 0) > 0 || errno != EINTR;
    return sandbox->ended;
}

void sandbox_kill(struct sandbox *sandbox)
{
    if (sandbox->init < 0)
        return;
    sandbox_condemn(sandbox);
    sandbox_defer(sandbox, false);
    while (!sandbox_collect(sandbox))
        continue;
}

void sandbox_destroy(struct sandbox *sandbox)
{
    if (!sandbox)
        return;
    sandbox_kill(sandbox);
    int *fds[] = {&sandbox->init,      &sandbox->program,   &sandbox->input,
                  &sandbox->output[0], &sandbox->output[1], &sandbox->control,
                  &sandbox->status,    &sandbox->scratch,   &sandbox->log};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close_fd(fds[i]);
    disk_share_remove(&sandbox->share);
    cgroup_remove(&sandbox->cgroup);
    free(sandbox);
}

int sandbox_open_folder(const struct sandbox *sandbox, const char *name)
{
    AUTO_FREE char *path = sandbox->share.disk ? disk_share_path(&sandbox->share, name)
                                               : must_format(CONFINE_HIDDEN "/%s", name);
    return io_open_dir(sandbox->scratch, path);
}

int sandbox_write_job_file(const struct sandbox *sandbox, const char *name, const void *data,
                           size_t size)
{
    AUTO_FREE char *path = must_format("job/%s", name);
    return io_write_file(sandbox->scratch, path, data, size, 0644);
}

int sandbox_write_skill_file(const struct sandbox *sandbox, const char *path, const void *data,
                             size_t size, bool executable)
{
    AUTO_FREE char *place = must_format(CONFINE_HIDDEN "/skills/%s", path);
    if (io_make_parents(sandbox->scratch, place, 0755) < 0)
        return -1;
    return io_write_file(sandbox->scratch, place, data, size, executable ? 0755 : 0644);
}

int sandbox_open_job_file(const struct sandbox *sandbox, const char *name)
{
    AUTO_FREE char *path = must_format("job/%s", name);
    AUTO_CLOSE int fd = io_open_beneath(sandbox->scratch, path, O_RDONLY);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? take_fd(&fd) : -1;
}
