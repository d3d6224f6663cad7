#include "worker/cell/gvisor/packet.h"

#include <errno.h>

#include "common/base/base.h"
#include "common/base/passing.h"

int packet_send(int socket, const void *data, size_t size, const struct packet_fds *attached)
{
    return passing_send(socket, data, size, attached->fds, attached->count) < 0 ? -1 : 0;
}

ssize_t packet_receive(int socket, void *data, size_t room, struct packet_fds *attached)
{
    struct passing_receipt got;
    /* A checkpoint interrupts it. */
    do
        got = passing_receive_parts(socket, &(struct iovec){data, room}, 1, 0, attached->fds,
                                    PACKET_MOST_FDS);
    while (got.size < 0 && errno == EINTR);
    attached->count = got.fd_count;
    return got.size;
}

void packet_close_fds(struct packet_fds *attached)
{
    while (attached->count)
        close_fd(&attached->fds[--attached->count]);
}
