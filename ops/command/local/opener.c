#include "ops/command/local/opener.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/base.h"
#include "common/base/passing.h"

enum { PATIENCE_S = 10 };

int opener_connect(int ends[2])
{
    const struct timeval patience = {PATIENCE_S, 0};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    for (int i = 0; i < 2; i++)
        if (setsockopt(ends[i], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0)
            return -1;
    /* An asker that reads no answers must not hold up the one who answers. */
    return fcntl(ends[0], F_SETFL, O_NONBLOCK);
}

void opener_answer(int socket, const char *path)
{
    char request;
    if (recv(socket, &request, 1, 0) <= 0)
        return;
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    int error = file < 0 ? errno : 0;
    passing_send(socket, &error, sizeof error, &file, file < 0 ? 0 : 1);
}

int opener_ask(int socket)
{
    int error = 0, file = -1;
    /* An answer that came too late for an earlier request is of the file as it was then. */
    while (recv(socket, &error, sizeof error, MSG_DONTWAIT) > 0)
        continue;
    if (send(socket, "?", 1, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(passing_receive(socket, &error, sizeof error, 0, &file)) < 0)
        return -1;
    errno = error ? error : EPIPE;
    return file;
}
