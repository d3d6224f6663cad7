/* A process that the node starts by executing itself, and the node's end of its link. */
#pragma once

#include <ev.h>

#include "worker/child/child_config.h"
#include "worker/child/link.h"

struct child;

struct child_owner {
    void (*on_message)(void *context, const struct message *message);
    /* The process has ended, and the child is freed when this returns. */
    void (*on_exit)(void *context, const char *how);
    void *context;
};

/* `fds` become its descriptors from CHILD_FIRST_TEMPLATE_FD on. Returns NULL with errno. */
struct child *child_start(struct ev_loop *loop, const char *role, const struct child_config *config,
                          const int *fds, int fd_count, const struct child_owner *owner);
void child_send(struct child *child, const struct value *head, const void *body, size_t size);

/* Kills it without waiting. Its owner hears no more, and it is reaped and freed when it has gone.
 */
void child_abandon(struct child *child);

/* For when the event loop has ended: closing the link tells a worker or clerk to clean up and go.
 */
void child_hang_up(struct child *child);
/* Waits for it until the deadline, then kills it; frees it. */
void child_finish(struct child *child, int64_t deadline_ms);
void child_finish_abandoned(void);
