/* Descriptors, sent along with some bytes over a Unix socket. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

enum { PASSING_MOST_FDS = 64 };

/* Like writev(), with up to PASSING_MOST_FDS descriptors. It raises no SIGPIPE. */
ssize_t passing_send_parts(int socket, const struct iovec *parts, size_t part_count, const int *fds,
                           int fd_count);
/* The same, with the bytes in one piece. */
ssize_t passing_send(int socket, const void *data, size_t size, const int *fds, int fd_count);

/* Like recv(). `fd` gets the descriptor that came with the bytes, and is untouched if none did. */
ssize_t passing_receive(int socket, void *data, size_t room, int flags, int *fd);
