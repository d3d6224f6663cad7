#include "common/base/passing.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union passed_fds {
    struct cmsghdr header;
    char room[CMSG_SPACE(PASSING_MOST_FDS * sizeof(int))];
};

ssize_t passing_send_parts(int socket, const struct iovec *parts, size_t part_count, const int *fds,
                           int fd_count)
{
    if (fd_count > PASSING_MOST_FDS) {
        errno = EINVAL;
        return -1;
    }
    size_t bytes = (size_t)fd_count * sizeof *fds;
    union passed_fds rights = {.room = {0}};
    rights.header = (struct cmsghdr){CMSG_LEN(bytes), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&rights.header), fds, bytes);
    struct msghdr message = {.msg_iov = (struct iovec *)parts,
                             .msg_iovlen = part_count,
                             .msg_control = &rights,
                             .msg_controllen = fd_count ? CMSG_SPACE(bytes) : 0};
    return sendmsg(socket, &message, MSG_NOSIGNAL);
}

ssize_t passing_send(int socket, const void *data, size_t size, const int *fds, int fd_count)
{
    return passing_send_parts(socket, &(struct iovec){(void *)data, size}, 1, fds, fd_count);
}

ssize_t passing_receive(int socket, void *data, size_t room, int flags, int *fd)
{
    union passed_fds rights = {.room = {0}};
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
