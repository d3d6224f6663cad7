#include "common/base/passing.h"

#include <string.h>
#include <sys/socket.h>

union attached_fd {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

ssize_t passing_send(int socket, const void *data, size_t size, int fd)
{
    union attached_fd rights = {.room = {0}};
    rights.header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, size},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = fd < 0 ? 0 : sizeof rights};
    return sendmsg(socket, &message, MSG_NOSIGNAL);
}

ssize_t passing_receive(int socket, void *data, size_t room, int flags, int *fd)
{
    union attached_fd rights = {.room = {0}};
    /* Without the padding, so that the kernel closes any descriptor after the first. */
    struct msghdr message = {.msg_iov = &(struct iovec){data, room},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_LEN(sizeof *fd)};
    ssize_t got = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
    if (got > 0 && rights.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(&rights.header), sizeof *fd);
    return got;
}
