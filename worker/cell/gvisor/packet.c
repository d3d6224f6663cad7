#include "worker/cell/gvisor/packet.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/base.h"
#include "common/base/passing.h"

union packet_rights {
    struct cmsghdr header;
    char room[CMSG_SPACE(PACKET_MOST_FDS * sizeof(int))];
};

int packet_send(int socket, const void *data, size_t size, const struct packet_fds *attached)
{
    return passing_send(socket, data, size, attached->fds, attached->count) < 0 ? -1 : 0;
}

ssize_t packet_receive(int socket, void *data, size_t room, struct packet_fds *attached)
{
    union packet_rights rights = {.room = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){data, room},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    /* A checkpoint interrupts it. */
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    bool has_fds = size >= 0 && rights.header.cmsg_type == SCM_RIGHTS;
    size_t bytes = has_fds ? rights.header.cmsg_len - CMSG_LEN(0) : 0;
    attached->count = (int)(bytes / sizeof(int));
    memcpy(attached->fds, CMSG_DATA(&rights.header), bytes);
    return size;
}

void packet_close_fds(struct packet_fds *attached)
{
    while (attached->count)
        close_fd(&attached->fds[--attached->count]);
}
