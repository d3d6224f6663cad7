/*
 * The stream socket between a node and one of its children. A message is a msgpack map with a
 * `kind`, followed by a body that the node passes on without reading it.
 *
 *   to the child   config (a struct child_config), job (the payload), cancel, verdict
 *   to the node    ready, failed, event (an event), commit, result (an event), release
 */
#pragma once

#include "common/base/value.h"

struct message {
    const struct value *head;
    const char *kind;
    const char *body;
    size_t size;
};

struct value *link_head(struct arena *arena, const char *kind);

/* For the node, which never blocks. */
void link_append(struct buffer *out, const struct value *head, const void *body, size_t size);
/* Returns the bytes that the first message takes, or 0 if it is incomplete. It points into `in`. */
size_t link_parse(const struct buffer *in, struct arena *arena, struct message *message);

/* For a child. These block, and return -1 once the node has gone. */
int link_send(int fd, const struct value *head, const void *body, size_t size);
int link_receive(int fd, struct arena *arena, struct message *message);
