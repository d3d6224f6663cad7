/* One descriptor, sent along with some bytes over a Unix socket. */
#pragma once

#include <sys/types.h>

/* Like send(). With a `fd` of -1 it sends the bytes alone. */
ssize_t passing_send(int socket, const void *data, size_t size, int fd);

/* Like recv(). `fd` gets the descriptor that came with the bytes, and is untouched if none did. */
ssize_t passing_receive(int socket, void *data, size_t room, int flags, int *fd);
