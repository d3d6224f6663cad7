/*
 * The stream socket between a node and one of its children. Each message (see message.h) goes as a
 * frame, then its head, then its body. Nothing is handed on before its shape has been checked.
 */
#pragma once

#include <sys/types.h>

#include "worker/child/message.h"

struct link_frame {
    uint32_t kind, head_size;
    uint64_t body_size;
};

/* For the node, which never blocks. */
void link_append(struct buffer *out, const struct message *message);
/*
 * Returns the bytes that the first message takes, 0 if it is incomplete, or -1 if it is not one
 * that a child may send. The message points into `in` and `arena`.
 */
ssize_t link_parse(const struct buffer *in, struct arena *arena, struct message *message);

/* For a child. These block, and return -1 once the node has gone or has sent nonsense. */
int link_send(int fd, const struct message *message);
int link_send_listener(int fd, int listener);
int link_receive(int fd, struct arena *arena, struct message *message);
