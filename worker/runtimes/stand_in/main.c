/*
 * What a shell run starts as `python` or `python3`. It has a fork of the cell's warm interpreter
 * run its command line, and is that program to everyone else: it passes signals on, and ends as the
 * program ended. If no fork accepts, it executes the real interpreter.
 *
 * ../python/shell.py is the other end, and ../python/caller.py describes what the two say.
 */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/passing.h"
#include "common/protocol/cell_paths.h"
#include "worker/runtimes/templates.h"

/* It has the links to this program, and is also the name of the server's abstract socket. */
#define OWN_FOLDER CELL_JOB_FOLDER "/bin"
#define REAL_FOLDER "/usr/bin"

enum { MOST_DESCRIPTORS = PASSING_MOST_FDS, CANNOT_EXECUTE = 127 };
enum { READY = 'R', FOR_PARENT = 'P', ENDED = 'E' };

struct server_news {
    int kind, number;
};

struct open_descriptors {
    int count, fds[MOST_DESCRIPTORS];
};

static char *replace(char *text, const char *old, const char *new)
{
    const char *found = strstr(text, old);
    return found ? must_format("%.*s%s%s", (int)(found - text), text, new, found + strlen(old))
                 : text;
}

/* Warm or not, the program sees what it would have seen if the shell had found the real one. */
static void hide_own_folder(char **words)
{
    words[0] = replace(words[0], OWN_FOLDER, REAL_FOLDER);
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, "PATH=") || starts_with(*variable, "_="))
            *variable = replace(replace(*variable, OWN_FOLDER ":" REAL_FOLDER, REAL_FOLDER),
                                OWN_FOLDER, REAL_FOLDER);
}

/* The current folder comes last. */
static bool list_descriptors(struct open_descriptors *all)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return false;
    int64_t fd;
    for (struct dirent *entry; all->count < MOST_DESCRIPTORS && (entry = readdir(listing));)
        if (parse_int(entry->d_name, &fd) && fd != dirfd(listing))
            all->fds[all->count++] = (int)fd;
    closedir(listing);
    return all->count < MOST_DESCRIPTORS &&
           (all->fds[all->count++] = open(".", O_RDONLY | O_CLOEXEC)) >= 0;
}

static void end_word(struct buffer *request)
{
    buffer_add(request, "", 1);
}

static void describe_signals(struct buffer *request)
{
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            buffer_printf(request, "%d ", number);
    end_word(request);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&blocked, number) == 1)
            buffer_printf(request, "%d ", number);
    end_word(request);
}

static void describe(struct buffer *request, int count, char **words,
                     const struct open_descriptors *all)
{
    mode_t mask = umask(0);
    umask(mask);
    buffer_printf(request, "%d %u %d", getpid(), mask, count);
    end_word(request);
    for (int i = 0; i < all->count - 1; i++)
        buffer_printf(request, "%d ", all->fds[i]);
    end_word(request);
    describe_signals(request);
    for (char **variable = environ; *variable; variable++)
        if (templates_have_read(*variable))
            buffer_printf(request, "%.*s=", (int)strcspn(*variable, "="), *variable);
    end_word(request);
    for (char **word = words; *word; word++)
        buffer_add(request, *word, strlen(*word) + 1);
    for (char **variable = environ; *variable; variable++)
        buffer_add(request, *variable, strlen(*variable) + 1);
}

/* Returns the connection on which the request was sent, or -1. */
static int ask(const struct buffer *request, const struct open_descriptors *all)
{
    struct sockaddr_un address = {AF_UNIX, "\0" OWN_FOLDER};
    socklen_t address_size = offsetof(struct sockaddr_un, sun_path) + sizeof OWN_FOLDER;
    AUTO_CLOSE int server = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connect(server, (struct sockaddr *)&address, address_size) < 0 ||
        passing_send(server, request->data, request->size, all->fds, all->count) < 0)
        return -1;
    return take_fd(&server);
}

/* If the server has gone, so has the run. */
static struct server_news hear(int server)
{
    struct server_news news;
    return recv(server, &news, sizeof news, 0) == sizeof news
               ? news
               : (struct server_news){ENDED, W_EXITCODE(0, SIGKILL)};
}

static void end_like(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t others;
        sigfillset(&others);
        sigdelset(&others, WTERMSIG(status));
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_SETMASK, &others, NULL);
        kill(getpid(), WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

static void relay(int server, int signals, pid_t program)
{
    for (;;) {
        struct pollfd waits[] = {{server, POLLIN}, {signals, POLLIN}};
        struct signalfd_siginfo received;
        poll(waits, COUNT_OF(waits), -1);
        if (waits[0].revents) {
            struct server_news news = hear(server);
            if (news.kind == ENDED)
                end_like(news.number);
            kill(getppid(), news.number);
        } else if (waits[1].revents && read(signals, &received, sizeof received) > 0) {
            kill(program, (int)received.ssi_signo);
        }
    }
}

/* Returns only if the program has not begun, and never will. */
static void hand_over_command(int count, char **words)
{
    AUTO_BUFFER struct buffer request = {0};
    struct open_descriptors all = {0};
    sigset_t every;
    sigfillset(&every);
    if (!list_descriptors(&all))
        return;
    describe(&request, count, words, &all);
    AUTO_CLOSE int signals = signalfd(-1, &every, SFD_CLOEXEC);
    AUTO_CLOSE int server = signals < 0 ? -1 : ask(&request, &all);
    struct server_news news = hear(server);
    if (news.kind != READY)
        return;
    sigprocmask(SIG_SETMASK, &every, NULL);
    /* The program has joined our process group, and would get the group's signals twice. */
    setpgid(0, getsid(0));
    /* A pipe must close when the program closes it. */
    for (int i = 0; i < all.count; i++)
        close(all.fds[i]);
    send(server, &(char){READY}, 1, MSG_NOSIGNAL);
    relay(server, signals, news.number);
}

int main(int argc, char **argv)
{
    /* Through a link of the user's own, Python would have another idea of where it is. */
    const char *path = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    hide_own_folder(argv);
    if (path && starts_with(path, OWN_FOLDER "/"))
        hand_over_command(argc, argv);
    execv(REAL_FOLDER "/python3", argv);
    perror(REAL_FOLDER "/python3");
    return CANNOT_EXECUTE;
}
