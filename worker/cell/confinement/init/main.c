/*
 * Process 1 of a cell. It exists so that orphans are reaped, and so that killing one process ends
 * them all. It starts already confined, and is static because it runs inside the image.
 */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/cell/confinement/parked_command.h"
#include "worker/cell/confinement/protocol.h"

int main(int argc, char **argv)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_SETMASK, &children, NULL);
    /* The program has the same uid, but may not look into this process. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return 1;
    if (send(CELL_CONTROL_FD, &(char){CELL_INIT_READY}, 1, MSG_NOSIGNAL) != 1)
        return 1;

    pid_t program = 0;
    if (argc > 1 && strcmp(argv[1], CELL_SPAWN) == 0 && (program = fork()) == 0)
        parked_command_serve();
    for (int fd = 0; fd <= (program > 0 ? CELL_CONTROL_FD : CELL_STATUS_FD); fd++)
        close(fd);
    while (program >= 0) {
        int status;
        sigwaitinfo(&children, NULL);
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
            if (ended == program && write(CELL_STATUS_FD, &status, sizeof status) > 0)
                program = 0;
    }
    return 1;
}
