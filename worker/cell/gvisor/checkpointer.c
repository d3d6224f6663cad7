#include "worker/cell/gvisor/checkpointer.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/privileges.h"
#include "common/base/virtualisation.h"
#include "worker/cell/confinement/filter.h"
#include "worker/cell/confinement/fork_request.h"
#include "worker/cell/confinement/root.h"
#include "worker/cell/confinement/template.h"
#include "worker/cell/gvisor/runsc.h"
#include "worker/cell/gvisor/users.h"

static int begin(struct gvisor_checkpoint *checkpoint, const struct settings *settings,
                 const char *preset, struct fault *fault)
{
    int uses_kvm = virtualisation_choose(settings->gvisor_platform, fault);
    if (uses_kvm < 0)
        return -1;
    checkpoint->uses_kvm = uses_kvm;
    int runsc = open(settings->gvisor_runsc, O_RDONLY | O_CLOEXEC);
    if (runsc < 0)
        return FAULT_ERRNO(fault, "sandbox",
                           "isolation=gvisor needs runsc (run `make setup`, or set gvisor.runsc): "
                           "cannot open %s",
                           settings->gvisor_runsc);
    checkpoint->held = (struct packet_fds){CHECKPOINT_FIRST_FILE, {runsc}};
    AUTO_CLOSE int bundle = memfd_create(BUNDLE_FILE, MFD_CLOEXEC);
    if (bundle < 0 || bundle_write(bundle, settings, preset) < 0 ||
        checkpoint_add_file(checkpoint, BUNDLE_FILE, bundle) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot describe a sandbox");
    return 0;
}

/* A sandbox keeps the number of CPUs that it started with, and a run has one. */
static int keep_to_one_cpu(struct fault *fault)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot keep the template to one CPU");
    return 0;
}

static int await_word(int control, char word, struct fault *fault)
{
    char text[512] = "";
    ssize_t size = recv(control, text, sizeof text - 1, 0);
    if (size > 0 && text[0] == CELL_FAILED)
        return FAULT(fault, "sandbox", "the template's cell failed to %s", text + 1);
    if (size != 1 || text[0] != word)
        return FAULT(fault, "sandbox", "the template's sandbox died before it was ready");
    return 0;
}

static int collect_files(struct gvisor_checkpoint *checkpoint, pid_t init)
{
    AUTO_FREE char *path = must_format("/proc/%d/root" RUNSC_SAVED_FOLDER, init);
    AUTO_DIR DIR *listing = io_open_listing(AT_FDCWD, path);
    if (!listing)
        return -1;
    for (const struct dirent *item; (item = io_next(listing));) {
        AUTO_CLOSE int file = io_open_beneath(dirfd(listing), item->d_name, O_RDONLY);
        if (file < 0 || checkpoint_add_file(checkpoint, item->d_name, file) < 0)
            return -1;
    }
    return errno ? -1 : 0;
}

static int save(struct gvisor_checkpoint *checkpoint, const struct runsc *runsc,
                const struct confine_policy *policy, struct fault *fault)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make a socket");
    AUTO_CLOSE int control = pair[0], theirs = pair[1], init = -1;
    struct confinement cell = {policy, .fds[CELL_CONTROL_FD] = theirs, .disk = {-1, -1}};
    pid_t pid = runsc_start(runsc, &cell, &init);
    if (pid < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make the namespaces of a cell");
    close_fd(&theirs);
    int verdict = await_word(control, CELL_INIT_READY, fault);
    send(control, policy->filter.data, policy->filter.size, MSG_NOSIGNAL);
    if (verdict == 0)
        verdict = await_word(control, CELL_PARKED, fault);
    if (verdict == 0 && !runsc_checkpoint(runsc, init))
        verdict = FAULT(fault, "sandbox", "cannot checkpoint the template's sandbox");
    if (verdict == 0 && collect_files(checkpoint, pid) < 0)
        verdict = FAULT_ERRNO(fault, "sandbox", "cannot keep the template's checkpoint");
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return verdict;
}

static int make(struct gvisor_checkpoint *checkpoint, const struct settings *settings, uid_t uid,
                struct fault *fault)
{
    uid_t guest_uid = bundle_guest_uid(settings);
    int ends[2];
    if (runsc_make_log(ends) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot make a pipe");
    AUTO_CLOSE int said = ends[0], log = ends[1], home = -1, base = -1;
    AUTO_CLOSE int users = users_make_namespace(guest_uid, uid, fault);
    if (users < 0 || keep_to_one_cpu(fault) < 0 ||
        root_make_base(settings->image, guest_uid, &home, &base, fault) < 0)
        return -1;
    struct confine_policy policy = {uid, &settings->limits, base};
    int verdict = filter_compile(&policy.filter, fault);
    if (verdict == 0)
        verdict = save(checkpoint, &(struct runsc){checkpoint, false, users, log}, &policy, fault);
    if (verdict < 0)
        runsc_explain(said, fault);
    buffer_free(&policy.filter);
    return verdict;
}

int checkpointer_become(const struct settings *settings, uid_t uid, const char *preset,
                        int requests, struct fault *fault)
{
    static struct gvisor_checkpoint checkpoint;
    static struct fork_request request;
    if (begin(&checkpoint, settings, preset, fault) < 0 ||
        make(&checkpoint, settings, uid, fault) < 0 || privileges_keep(0, 0, fault) < 0)
        return -1;
    LOG_INFO("template.checkpointed", "preset", preset, "platform",
             checkpoint.uses_kvm ? "kvm" : "systrap");
    while (fork_request_receive(requests, FORK_FOR_WORKER, &request) == 0) {
        /* A worker that has gone meanwhile is replaced by one that asks again. */
        checkpoint_send(&checkpoint, request.worker);
        fork_request_close(&request);
    }
    return FAULT_ERRNO(fault, "sandbox", "cannot read a worker's request");
}

int checkpointer_fetch(const struct confine_policy *policy, int requests,
                       struct gvisor_checkpoint *checkpoint, struct fault *fault)
{
    AUTO_CLOSE int answer = template_request_fork(policy, requests, fault);
    return answer < 0 ? -1 : checkpoint_receive(checkpoint, answer, fault);
}
