/*
 * Process 1 of a gVisor sandbox. It starts the Python template, and is checkpointed with it. Each
 * restored copy then connects one program to the worker: that interpreter, or a command in its
 * place. It is root only to gVisor's kernel, and the program is another user there.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/protocol/path.h"
#include "worker/cell/confinement/confine.h"
#include "worker/cell/confinement/parked_command.h"
#include "worker/cell/gvisor/guest/relay.h"
#include "worker/cell/gvisor/guest_protocol.h"
#include "worker/cell/gvisor/packet.h"

enum { WORKER = STDIN_FILENO };

struct guest {
    struct confine_policy policy;
    pid_t program;
    int link;   /* this end of the program's control socket */
    int status; /* the worker's pipe */
    struct relay output[2];
};

static char packet[CELL_MAX_REQUEST];

/* The worker reports what a sandbox that died has written to its standard error. */
static void check(bool succeeded, const char *purpose)
{
    if (succeeded)
        return;
    dprintf(STDERR_FILENO, "the sandbox's init cannot %s: %s\n", purpose, strerror(errno));
    _exit(1);
}

/* Returns true in the child, which is then confined and has `standard` and its control socket. */
static bool fork_program(struct guest *guest, const int standard[3])
{
    int pair[2];
    check(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0, "make a socket");
    check((guest->program = fork()) >= 0, "fork");
    if (guest->program > 0) {
        close(pair[1]);
        guest->link = pair[0];
        return false;
    }
    struct confinement cell = {
        &guest->policy, .fds = {standard[0], standard[1], standard[2], pair[1], standard[2]}};
    const char *failed = confine_take_steps(CONFINE_GUEST, &cell);
    check(!failed, failed);
    close(CELL_STATUS_FD);
    return true;
}

static void start_template(struct guest *guest, char *preset)
{
    static struct sock_filter filter[BPF_MAXINSNS];
    ssize_t size = recv(WORKER, filter, sizeof filter, 0);
    check(size > 0, "read the seccomp filter");
    guest->policy.filter = (struct buffer){.data = (char *)filter, .size = (size_t)size};
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY);
    if (fork_program(guest, (int[]){nothing, STDOUT_FILENO, STDERR_FILENO})) {
        char *words[] = {"/usr/bin/python3", CELL_ASSETS "/python/restorable.py", preset, NULL};
        check(execv(words[0], words) == 0, "execute the image's Python");
    }
    /* If Python has died, it has said why. */
    if (recv(guest->link, packet, 1, 0) != 1)
        _exit(1);
    check(send(WORKER, packet, 1, MSG_NOSIGNAL) == 1, "ask for the checkpoint");
}

/* The checkpoint is made while this waits. */
static void await_restore(struct guest *guest)
{
    struct packet_fds given;
    check(packet_receive(WORKER, packet, 1, &given) == 1 && given.count == GUEST_ATTACHED_FDS,
          "receive the program's descriptors");
    guest->status = given.fds[GUEST_STATUS_PLACE];
    given.count = GUEST_STATUS_PLACE;
    for (size_t i = 0; i < COUNT_OF(guest->output); i++)
        check(relay_open(&guest->output[i], &given.fds[STDOUT_FILENO + i], guest->policy.uid) == 0,
              "make a pipe for output");
    if (packet[0] == GUEST_WARM) {
        check(packet_send(guest->link, packet, 1, &given) == 0, "wake the interpreter");
    } else {
        check(kill(guest->program, SIGKILL) == 0 && wait(NULL) > 0, "end the interpreter");
        close(guest->link);
        if (fork_program(guest, given.fds))
            parked_command_serve();
    }
    packet_close_fds(&given);
}

static void prepare_run(const struct guest *guest, const struct guest_start *start)
{
    static const char *const places[] = {PATH_WORKSPACE, PATH_ALIASES};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (!same(places[i], GUEST_WORKSPACE))
            check(mount(GUEST_WORKSPACE, places[i], NULL, MS_BIND, NULL) == 0,
                  "mount the workspace");
    /* gVisor counts the program's first process for the user that forked it. */
    rlim_t more = (rlim_t)start->processes - 1;
    check(prlimit(guest->program, RLIMIT_NPROC, &(struct rlimit){more, more}, NULL) == 0,
          "limit the processes");
}

static void hear_worker(const struct guest *guest)
{
    struct guest_start start;
    ssize_t size = recv(WORKER, packet, sizeof packet, 0);
    if (size <= 0)
        _exit(0);
    memcpy(&start, packet, sizeof start);
    if (size == sizeof start && !start.zero)
        prepare_run(guest, &start);
    else
        send(guest->link, packet, (size_t)size, MSG_NOSIGNAL);
}

/* The worker then need not wait for the whole sandbox to die before it reads the files. */
static void end_all(void)
{
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
}

/* Freeing an interpreter's memory takes longer than most runs, so one that is alone is stopped. */
static void quieten(pid_t program)
{
    struct sysinfo sandbox;
    siginfo_t how = {0};
    if (kill(program, SIGSTOP) < 0 || waitid(P_PID, (id_t)program, &how, WSTOPPED | WEXITED) < 0 ||
        how.si_code != CLD_STOPPED || sysinfo(&sandbox) < 0 || sandbox.procs != 2)
        end_all();
}

/* The worker expects all output to have come before it hears of the program's end. */
static void flush_output(struct guest *guest)
{
    for (size_t i = 0; i < COUNT_OF(guest->output); i++)
        while (relay_step(&guest->output[i]))
            continue;
}

/* The program never has the host's socket itself. */
static void hear_program(struct guest *guest)
{
    ssize_t size = recv(guest->link, packet, KB, 0);
    if (size == 2 && packet[0] == CELL_EXITING) {
        quieten(guest->program);
        flush_output(guest);
    }
    if (size <= 0 || send(WORKER, packet, (size_t)size, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        close_fd(&guest->link);
}

static void reap(struct guest *guest, int signals)
{
    int status;
    check(read(signals, packet, sizeof(struct signalfd_siginfo)) > 0, "read a signal");
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        if (ended != guest->program)
            continue;
        end_all();
        flush_output(guest);
        check(write(guest->status, &status, sizeof status) > 0, "report the program's end");
    }
}

int main(int argc, char **argv)
{
    check(argc == 3, "read its arguments");
    struct guest guest = {.policy.uid = (uid_t)strtoul(argv[1], NULL, 10)};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    sigemptyset(&all);
    sigaddset(&all, SIGCHLD);
    int signals = signalfd(-1, &all, 0);
    check(signals >= 0, "watch its children");
    start_template(&guest, argv[2]);
    await_restore(&guest);
    for (;;) {
        struct pollfd waits[] = {{WORKER, POLLIN},
                                 {guest.link, POLLIN},
                                 {signals, POLLIN},
                                 {guest.output[0].from, POLLIN},
                                 {guest.output[1].from, POLLIN}};
        poll(waits, COUNT_OF(waits), -1);
        if (waits[0].revents)
            hear_worker(&guest);
        if (waits[1].revents)
            hear_program(&guest);
        if (waits[2].revents)
            reap(&guest, signals);
        for (size_t i = 0; i < COUNT_OF(guest.output); i++)
            if (waits[3 + i].revents)
                relay_step(&guest.output[i]);
    }
}
