#include "common/base/passing.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/base.h"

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

struct passing_receipt passing_receive_parts(int socket, const struct iovec *parts,
                                             size_t part_count, int flags, int *fds, int fd_room)
{
    union passed_fds rights = {.room = {0}};
    size_t room = (size_t)min_of(fd_room, PASSING_MOST_FDS) * sizeof *fds;
    /* Without the padding, so that the kernel closes any descriptor beyond the room. */
    struct msghdr message = {.msg_iov = (struct iovec *)parts,
                             .msg_iovlen = part_count,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_LEN(room)};
    ssize_t size = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
    bool has_fds = size >= 0 && rights.header.cmsg_type == SCM_RIGHTS;
    size_t bytes = has_fds ? rights.header.cmsg_len - CMSG_LEN(0) : 0;
    memcpy(fds, CMSG_DATA(&rights.header), bytes);
    return (struct passing_receipt){size, (int)(bytes / sizeof *fds),
                                    message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)};
}

ssize_t passing_receive(int socket, void *data, size_t room, int flags, int *fd)
{
    return passing_receive_parts(socket, &(struct iovec){data, room}, 1, flags, fd, 1).size;
}
