/* A packet on a Unix socket, with descriptors attached. Both functions set errno. */
#pragma once

#include <sys/types.h>

enum { PACKET_MOST_FDS = 12 };

struct packet_fds {
    int count;
    int fds[PACKET_MOST_FDS];
};

int packet_send(int socket, const void *data, size_t size, const struct packet_fds *attached);
/* Returns the packet's size, which is 0 if the peer has gone. The caller owns what is attached. */
ssize_t packet_receive(int socket, void *data, size_t room, struct packet_fds *attached);
void packet_close_fds(struct packet_fds *attached);
