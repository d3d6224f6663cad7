/* Descriptors, sent along with some bytes over a Unix socket. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

enum { PASSING_MOST_FDS = 64 };

/* Like writev(), with up to PASSING_MOST_FDS descriptors. It raises no SIGPIPE. */
ssize_t passing_send_parts(int socket, const struct iovec *parts, size_t part_count, const int *fds,
                           int fd_count);
/* The same, with the bytes in one piece. */
ssize_t passing_send(int socket, const void *data, size_t size, const int *fds, int fd_count);

struct passing_receipt {
    ssize_t size; /* as from recv() */
    int fd_count;
    bool is_cut; /* bytes or descriptors were dropped for lack of room */
};

/* Like readv(). `fds` gets up to `fd_room` descriptors, which the caller then owns. */
struct passing_receipt passing_receive_parts(int socket, const struct iovec *parts,
                                             size_t part_count, int flags, int *fds, int fd_room);
/* Like recv(). `fd` gets the descriptor that came with the bytes, and is untouched if none did. */
ssize_t passing_receive(int socket, void *data, size_t room, int flags, int *fd);
