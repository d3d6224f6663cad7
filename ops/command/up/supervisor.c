#include "ops/command/up/supervisor.h"

#include <errno.h>
#include <ev.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/privileges.h"

enum { FIRST_PAUSE_MS = 100, LAST_PAUSE_MS = 10000, STABLE_MS = 30000, LINE_BYTES = 4096 };
enum { EXIT_CANNOT_EXECUTE = 127 };

static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct service_process {
    struct supervisor *supervisor;
    const struct service *service;
    pid_t pid; /* 0 while it is down */
    bool ready, was_ready, told_to_stop, owed_reload;
    int64_t started_ms, pause_ms;
    ev_child exit;
    ev_io output;
    ev_timer restart, deadline;
    struct buffer line;
    struct buffer complaints; /* its warnings since it was started, until it is ready */
};

struct supervisor {
    struct ev_loop *loop;
    struct service_process *children;
    size_t count;
    const struct buffer *announcement;
    bool stopping, failed;
    struct fault *fault;
};

static void start(struct service_process *child);

static struct service_process *last_running(const struct supervisor *supervisor)
{
    for (size_t i = supervisor->count; i-- > 0;)
        if (supervisor->children[i].pid)
            return &supervisor->children[i];
    return NULL;
}

static void arm(struct ev_loop *loop, ev_timer *timer, int64_t delay_ms)
{
    ev_timer_set(timer, (double)delay_ms / 1000, 0);
    ev_timer_start(loop, timer);
}

static void stop_next(struct supervisor *supervisor)
{
    supervisor->stopping = true;
    struct service_process *child = last_running(supervisor);
    if (!child) {
        ev_break(supervisor->loop, EVBREAK_ALL);
    } else if (!child->told_to_stop) {
        child->told_to_stop = true;
        kill(child->pid, SIGTERM);
        arm(supervisor->loop, &child->deadline, child->service->stop_ms);
    }
}

static void note_failure(struct service_process *child, const char *when, const char *how)
{
    struct supervisor *supervisor = child->supervisor;
    if (!supervisor->failed)
        fault_format(supervisor->fault, NULL, "%s %s: %s%s", child->service->name, when, how,
                     buffer_text(&child->complaints));
    supervisor->failed = true;
}

static void handle_end(struct service_process *child, const char *how)
{
    struct supervisor *supervisor = child->supervisor;
    if (!child->was_ready && !supervisor->stopping) {
        note_failure(child, "could not start", how);
    } else if (!child->told_to_stop) {
        if (monotonic_ms() - child->started_ms > STABLE_MS)
            child->pause_ms = 0;
        child->pause_ms = min_of(max_of(child->pause_ms * 2, FIRST_PAUSE_MS), LAST_PAUSE_MS);
        AUTO_FREE char *reason = must_format("%s%s", how, buffer_text(&child->complaints));
        LOG_ERROR("service.died", "service", child->service->name, "reason", reason,
                  "restart_in_ms", DECIMAL(child->pause_ms));
        arm(supervisor->loop, &child->restart, child->pause_ms);
    }
    if (supervisor->stopping || supervisor->failed)
        stop_next(supervisor);
}

static void pass_reload(struct service_process *child)
{
    if (child->owed_reload && child->pid && child->ready) {
        child->owed_reload = false;
        kill(child->pid, SIGHUP);
    }
}

static void become_ready(struct service_process *child, const char *line)
{
    struct supervisor *supervisor = child->supervisor;
    bool first_time = !child->was_ready;
    child->ready = child->was_ready = true;
    buffer_truncate(&child->complaints, 0);
    pass_reload(child);
    const struct service *service = child->service;
    struct fault fault;
    if (service->on_ready && service->on_ready(service->context, line, &fault) < 0) {
        note_failure(child, "cannot be used", fault.message);
        stop_next(supervisor);
    } else if (!first_time) {
        LOG_INFO("service.restarted", "service", child->service->name);
    } else if (supervisor->stopping || !child->pid) {
        return;
    } else if (child + 1 < supervisor->children + supervisor->count) {
        start(child + 1);
    } else {
        puts(buffer_text(supervisor->announcement));
        fflush(stdout);
    }
}

static void take_line(struct service_process *child, const char *line)
{
    const struct service *service = child->service;
    const char *mark = service->warning_text ? strstr(line, service->warning_text) : NULL;
    const char *warning = mark ? mark + strlen(service->warning_text) : NULL;
    if (!child->ready && strcasestr(line, service->ready_text)) {
        become_ready(child, line);
    } else if (warning && !child->ready) {
        /* The cause of a failed start comes last. */
        buffer_truncate(&child->complaints, 0);
        buffer_printf(&child->complaints, "; its last message: %s", warning);
    } else if (warning && !child->told_to_stop) {
        LOG_WARNING("service.message", "service", service->name, "text", warning);
    }
}

/* Returns whether there may be more to read at once. */
static bool read_output(struct service_process *child)
{
    char bytes[LINE_BYTES];
    ssize_t got = read(child->output.fd, bytes, sizeof bytes);
    if (got == 0)
        ev_io_stop(child->supervisor->loop, &child->output);
    for (ssize_t i = 0; i < got; i++) {
        if (bytes[i] == '\n') {
            take_line(child, buffer_text(&child->line));
            buffer_truncate(&child->line, 0);
        } else if (child->line.size < LINE_BYTES) {
            buffer_add(&child->line, &bytes[i], 1);
        }
    }
    return got > 0;
}

static void on_output(struct ev_loop *loop, ev_io *watcher, int events)
{
    read_output(watcher->data);
}

static void on_child_exit(struct ev_loop *loop, ev_child *watcher, int events)
{
    struct service_process *child = watcher->data;
    while (read_output(child))
        continue;
    child->pid = 0;
    ev_child_stop(loop, watcher);
    ev_io_stop(loop, &child->output);
    ev_timer_stop(loop, &child->deadline);
    close(child->output.fd);

    int status = watcher->rstatus;
    AUTO_FREE char *how = WIFEXITED(status)
                              ? must_format("it exited with status %d", WEXITSTATUS(status))
                              : must_format("it was ended by signal %d", WTERMSIG(status));
    bool clean = status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    if (child->told_to_stop && !clean)
        note_failure(child, "did not stop cleanly", how);
    handle_end(child, how);
}

/* The capability lets it find a program in someone's home, and is gone once that is executed. */
static void set_rights(const struct service *service)
{
    struct fault fault;
    for (size_t i = 0; i < COUNT_OF(service->inherits) && service->inherits[i]; i++)
        fcntl(service->inherits[i], F_SETFD, 0);
    if (service->is_powerless && privileges_keep(CAPABILITY(DAC_OVERRIDE), 0, &fault) < 0) {
        LOG_ERROR("service.exec_failed", "program", service->name, "reason", fault.message);
        _exit(EXIT_CANNOT_EXECUTE);
    }
}

/* Its own process group keeps a terminal's Ctrl-C from stopping the chain out of order. */
static _Noreturn void execute(const struct service *service, int output, pid_t parent)
{
    const struct value *command = service->command;
    set_rights(service);
    char **words = must_alloc((value_count(command) + 1) * sizeof *words);
    for (size_t i = 0; i < value_count(command); i++)
        words[i] = (char *)value_str(value_at(command, i));
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        signal(stop_signals[i], SIG_DFL);
    signal(SIGUSR1, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execv(value_str(value_at(command, 0)), words);
    LOG_ERROR("service.exec_failed", "program", words[0], "reason", strerror(errno));
    _exit(EXIT_CANNOT_EXECUTE);
}

/* Signals stay blocked until the child has dropped our handlers, which would swallow them. */
static pid_t spawn(const struct service *service, int output)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        execute(service, output, parent);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static void start(struct service_process *child)
{
    child->ready = false;
    child->started_ms = monotonic_ms();
    buffer_truncate(&child->line, 0);
    buffer_truncate(&child->complaints, 0);
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : spawn(child->service, ends[1]);
    close_fd(&ends[1]);
    if (pid < 0) {
        close_fd(&ends[0]);
        handle_end(child, strerror(errno));
        return;
    }
    child->pid = pid;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    ev_io_set(&child->output, ends[0], EV_READ);
    ev_io_start(child->supervisor->loop, &child->output);
    ev_child_set(&child->exit, pid, 0);
    ev_child_start(child->supervisor->loop, &child->exit);
}

/* During a stop, a service comes back only for a later one that needs it to finish. */
static void on_restart(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct service_process *child = timer->data;
    const struct service_process *last = last_running(child->supervisor);
    if (!child->supervisor->stopping || (last && last > child))
        start(child);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct service_process *child = timer->data;
    LOG_ERROR("service.stuck", "service", child->service->name);
    kill(child->pid, SIGKILL);
}

static void on_stop(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct supervisor *supervisor = watcher->data;
    if (!supervisor->stopping)
        LOG_INFO("pool.draining");
    stop_next(supervisor);
}

/* One that is not ready may have no handler yet, so it gets the signal once it is. */
static void on_reload(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct supervisor *supervisor = watcher->data;
    for (size_t i = 0; i < supervisor->count; i++) {
        struct service_process *child = &supervisor->children[i];
        child->owed_reload = child->service->reloads;
        pass_reload(child);
    }
}

static void prepare(struct service_process *child, struct supervisor *supervisor,
                    const struct service *service)
{
    *child = (struct service_process){.supervisor = supervisor, .service = service};
    ev_init(&child->exit, on_child_exit);
    ev_init(&child->output, on_output);
    ev_init(&child->restart, on_restart);
    ev_init(&child->deadline, on_deadline);
    child->exit.data = child->output.data = child->restart.data = child->deadline.data = child;
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int supervisor_run(const struct service *services, size_t count, const struct buffer *announcement,
                   struct fault *fault)
{
    AUTO_FREE struct service_process *children = must_alloc(count * sizeof *children);
    struct supervisor supervisor = {.loop = ev_default_loop(EVFLAG_NOENV),
                                    .children = children,
                                    .count = count,
                                    .announcement = announcement,
                                    .fault = fault};
    ev_signal stops[COUNT_OF(stop_signals)];
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        ev_signal_init(&stops[i], on_stop, stop_signals[i]);
        stops[i].data = &supervisor;
        if (stop_signals[i] != SIGHUP || !is_ignored(SIGHUP)) /* as under nohup */
            ev_signal_start(supervisor.loop, &stops[i]);
    }
    ev_signal reload;
    ev_signal_init(&reload, on_reload, SIGUSR1);
    reload.data = &supervisor;
    ev_signal_start(supervisor.loop, &reload);
    for (size_t i = 0; i < count; i++)
        prepare(&children[i], &supervisor, &services[i]);
    start(children);
    if (!supervisor.failed)
        ev_run(supervisor.loop, 0);
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        ev_signal_stop(supervisor.loop, &stops[i]);
    ev_signal_stop(supervisor.loop, &reload);
    for (size_t i = 0; i < count; i++) {
        buffer_free(&children[i].line);
        buffer_free(&children[i].complaints);
    }
    ev_loop_destroy(supervisor.loop);
    return supervisor.failed ? -1 : 0;
}
