#include "worker/cell/confinement/parked_command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "worker/cell/confinement/protocol.h"

enum { MAX_WORDS = 8192, MAX_VARIABLES = 512, CANNOT_EXECUTE = 127 };

static void park(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    close(CELL_STATUS_FD);
    prctl(PR_SET_DUMPABLE, 1);
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score < 0 || write(score, CELL_OOM_SCORE, strlen(CELL_OOM_SCORE)) < 0 ||
        (getsid(0) != getpid() && setsid() < 0))
        _exit(1);
    if (send(CELL_CONTROL_FD, &(char){CELL_PARKED}, 1, MSG_NOSIGNAL) != 1)
        _exit(1);
}

/* The variable among those from `first` up to `end` that has the name in "NAME=...", or NULL. */
static char *find_variable(char *const *first, char *const *end, const char *like)
{
    for (size_t size = strcspn(like, "=") + 1; first < end; first++)
        if (strncmp(*first, like, size) == 0)
            return *first;
    return NULL;
}

static const char *start_folder(char *const *first, char *const *end)
{
    const char *variable = find_variable(first, end, "PWD=");
    return variable ? strchr(variable, '=') + 1 : "/sandbox";
}

/* The job's variables, and those of this process that they do not replace. NULL if too many. */
static char **merge_variables(char *const *first, char *const *end)
{
    static char *merged[MAX_VARIABLES + 1];
    size_t count = 0;
    for (char **own = environ; *own && count < MAX_VARIABLES; own++)
        if (!find_variable(first, end, *own))
            merged[count++] = *own;
    while (first < end && count < MAX_VARIABLES)
        merged[count++] = *first++;
    errno = E2BIG;
    return first == end ? merged : NULL;
}

void parked_command_serve(void)
{
    static char request[CELL_MAX_REQUEST + 1];
    static char *words[MAX_WORDS + 1];
    park();
    ssize_t size = recv(CELL_CONTROL_FD, request, CELL_MAX_REQUEST, 0);
    if (size <= 0)
        _exit(1);
    bool is_ahead = strcmp(request, CELL_AHEAD) == 0;
    if (!is_ahead)
        close(CELL_CONTROL_FD);
    size_t count = 0;
    char *first = is_ahead ? request + sizeof CELL_AHEAD : request;
    for (char *word = first; word < request + size && count < MAX_WORDS; word += strlen(word) + 1)
        words[count++] = word;
    char **command = words;
    while (*command && strchr(*command, '='))
        command++;
    if (!*command)
        _exit(1);
    /* Unlike putenv and execvp, this looks for the command on our PATH, whatever the job's is. */
    char **variables = merge_variables(words, command);
    if (variables && chdir(start_folder(words, command)) == 0)
        execvpe(*command, command, variables);
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", *command, strerror(errno));
    _exit(CANNOT_EXECUTE);
}
