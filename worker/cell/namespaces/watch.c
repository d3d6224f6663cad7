#include "worker/cell/namespaces/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "worker/cell/confinement/protocol.h"

enum {
    /* The worker shares the program's CPU. Waking for each small write would halve its speed. */
    GATHER_US = 4000,
    LIVE_US = 40000,
    READ_BYTES = 64 * 1024,
    /* A program can enlarge its pipe up to fs.pipe-max-size. */
    MAX_READS = 64,
};

enum watched { STDOUT, STDERR, CONTROL, STATUS, MEMORY, INTERRUPT, WATCHED_COUNT };

struct watch {
    struct execution *execution;
    struct sandbox *sandbox;
    int fds[WATCHED_COUNT]; /* -1 once there is no more to come */
    int64_t deadline_us, gather_until_us, next_live_us, next_look_us;
    size_t published[2];
    bool unheard;   /* the parked process went without reading the request */
    bool lost;      /* that, or the program's parent went without reporting */
    bool lingering; /* the program has reported its exit and waits to be killed */
};

/* Returns whether the pipe was fairly full, so that its writer may be waiting. */
static bool read_output(struct watch *watch, int channel, int reads)
{
    static char bytes[READ_BYTES];
    ssize_t got = 0;
    while (watch->fds[channel] >= 0 && reads-- > 0) {
        got = read(watch->fds[channel], bytes, sizeof bytes);
        if (got == 0)
            watch->fds[channel] = -1;
        if (got <= 0)
            break;
        capture_add(&watch->execution->output[channel], bytes, (size_t)got);
    }
    return got >= READ_BYTES / 2;
}

static bool has_news(const struct watch *watch, int channel)
{
    const struct execution *execution = watch->execution;
    return execution->on_output && execution->output[channel].head.size > watch->published[channel];
}

static void publish(struct watch *watch)
{
    const struct execution *execution = watch->execution;
    for (int channel = 0; channel < 2; channel++) {
        if (!has_news(watch, channel))
            continue;
        const struct buffer *head = &execution->output[channel].head;
        size_t from = watch->published[channel];
        execution->on_output(execution->context, channel, head->data + from, head->size - from);
        watch->published[channel] = head->size;
        watch->next_live_us = monotonic_us() + LIVE_US;
    }
}

/* Whether the other end was closed with something unread. The first call to see that clears it. */
static bool was_reset(int socket)
{
    int error = 0;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    return error == ECONNRESET;
}

/* The program may have taken over the socket, so it gets one message and that is bounded. */
static void read_control(struct watch *watch)
{
    unsigned char message[3];
    ssize_t size = recv(watch->fds[CONTROL], message, sizeof message, MSG_DONTWAIT);
    watch->fds[CONTROL] = -1;
    watch->unheard |= size < 0 && errno == ECONNRESET;
    if (size != 2 || message[0] != CELL_EXITING)
        return;
    watch->execution->ending = ENDING_EXITED;
    watch->execution->number = message[1];
    watch->lingering = true;
}

static void read_status(struct watch *watch)
{
    int status = 0;
    watch->lost = read(watch->fds[STATUS], &status, sizeof status) != sizeof status ||
                  watch->unheard || was_reset(watch->sandbox->control);
    watch->execution->ending = WIFEXITED(status) ? ENDING_EXITED : ENDING_SIGNALLED;
    watch->execution->number = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
}

static void wait_for_news(struct watch *watch, struct pollfd *waits)
{
    int64_t now_us = monotonic_us(), until_us = min_of(watch->deadline_us, watch->next_look_us);
    bool gathering = now_us < watch->gather_until_us;
    if (gathering)
        until_us = min_of(until_us, watch->gather_until_us);
    if (has_news(watch, STDOUT) || has_news(watch, STDERR))
        until_us = min_of(until_us, watch->next_live_us);
    for (int i = 0; i < WATCHED_COUNT; i++)
        waits[i] = (struct pollfd){gathering && i <= STDERR ? -1 : watch->fds[i], POLLIN};
    poll(waits, WATCHED_COUNT, (int)min_of(max_of(until_us - now_us + 999, 0) / 1000, INT32_MAX));
}

static void look_at_disk(struct watch *watch)
{
    struct disk_share *share = &watch->sandbox->share;
    watch->next_look_us = share->disk ? monotonic_us() + disk_share_look(share) : INT64_MAX;
}

static void step(struct watch *watch)
{
    struct execution *execution = watch->execution;
    struct pollfd waits[WATCHED_COUNT];
    wait_for_news(watch, waits);
    int64_t now_us = monotonic_us();
    if (waits[STDOUT].revents || waits[STDERR].revents) {
        bool hurry = read_output(watch, STDOUT, 1);
        hurry = read_output(watch, STDERR, 1) || hurry;
        watch->gather_until_us = hurry ? 0 : now_us + GATHER_US;
    }
    if (now_us >= watch->next_look_us)
        look_at_disk(watch);
    if (waits[MEMORY].revents)
        execution->ending = ENDING_OUT_OF_MEMORY;
    else if (waits[CONTROL].revents)
        read_control(watch);
    else if (waits[STATUS].revents)
        read_status(watch);
    else if (waits[INTERRUPT].revents)
        execution->ending = ENDING_INTERRUPTED;
    else if (now_us >= watch->deadline_us)
        execution->ending = ENDING_TIMED_OUT;
    else if (now_us >= watch->next_live_us)
        publish(watch);
}

/*
 * Killing an interpreter means waiting while its memory is freed. If the program has left nothing
 * else behind, it is enough to stop it, and the kill can wait until the result has been sent.
 */
static void quieten(const struct watch *watch)
{
    struct sandbox *sandbox = watch->sandbox;

    bool ended_itself = watch->execution->ending <= ENDING_SIGNALLED && !watch->lost;
    /* A gVisor sandbox has stopped its own processes by then. */
    if (ended_itself && sandbox->is_gvisor)
        sandbox_pause(sandbox, true);
    else if (!ended_itself || (watch->lingering && !sandbox_hold(sandbox)) ||
             cgroup_count_processes(&sandbox->cgroup) != 1 + watch->lingering)
        sandbox_kill(sandbox);
}

static int give_input(const struct sandbox *sandbox, const struct value *input)
{
    for (size_t done = 0; input && done < input->size;) {
        ssize_t written =
            pwrite(sandbox->input, input->bytes + done, input->size - done, (off_t)done);
        if (written < 0)
            return -1;
        done += (size_t)written;
    }
    return fcntl(sandbox->input, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK);
}

static int start(struct watch *watch, struct fault *fault)
{
    struct execution *execution = watch->execution;
    struct sandbox *sandbox = watch->sandbox;
    if (give_input(sandbox, execution->input) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot hand over stdin");
    if (sandbox_tell_memory(sandbox, execution->memory_mb, fault) < 0)
        return -1;
    if (sandbox_begin_run(sandbox, execution->memory_mb) < 0) {
        if (errno != EBUSY)
            return FAULT_ERRNO(fault, "sandbox", "cannot lower the memory limit");
        execution->ending = ENDING_OUT_OF_MEMORY;
        return 0;
    }
    /* If the parked process has died, its status is still awaited: memory may have run out. */
    watch->unheard =
        send(sandbox->control, execution->words.data, execution->words.size, MSG_NOSIGNAL) < 0;
    return 0;
}

static struct disk_use measure_disk(const struct disk_share *share)
{
    struct disk_room used = disk_share_used(share);
    return (struct disk_use){share->disk != NULL, share->ran_out_of_bytes, share->ran_out_of_inodes,
                             max_of(used.bytes, 0), max_of(used.inodes, 0)};
}

int watch_program(struct sandbox *sandbox, struct execution *execution, struct fault *fault)
{
    int64_t started_us = monotonic_us();
    struct watch watch = {
        .execution = execution,
        .sandbox = sandbox,
        .fds = {sandbox->output[0], sandbox->output[1], sandbox->warm ? sandbox->control : -1,
                sandbox->status, sandbox->cgroup.oom_events, execution->interrupt},
        .deadline_us = started_us + execution->timeout_ms * 1000,
        .gather_until_us = started_us + GATHER_US,
    };
    for (int channel = 0; channel < 2; channel++)
        execution->output[channel].limit = (size_t)sandbox->limits.output_chars;
    look_at_disk(&watch);
    if (start(&watch, fault) < 0)
        return -1;
    while (execution->ending == ENDING_NONE)
        step(&watch);
    execution->run_us = monotonic_us() - started_us;
    /* Before files that the program has deleted are closed. */
    look_at_disk(&watch);
    quieten(&watch);
    for (int channel = 0; channel < 2; channel++) {
        read_output(&watch, channel, MAX_READS);
        capture_end(&execution->output[channel]);
    }
    publish(&watch);

    execution->disk = measure_disk(&sandbox->share);
    struct cgroup_usage usage;
    cgroup_measure(&sandbox->cgroup, &usage);
    execution->cpu_us = max_of(usage.cpu_us - sandbox->parked_cpu_us, 0);
    sandbox->peak_bytes = max_of(usage.peak_bytes, 0);
    execution->peak_bytes = max_of(usage.peak_bytes - sandbox->own_bytes, 0);
    if (usage.ran_out && execution->ending != ENDING_INTERRUPTED)
        execution->ending = ENDING_OUT_OF_MEMORY;
    if (!watch.lost || execution->ending == ENDING_OUT_OF_MEMORY)
        return 0;
    fault_format(fault, "sandbox", "the cell died while the program ran");
    return sandbox_explain(sandbox, fault);
}
