/* A process that the node starts by executing itself, and the node's end of its link. */
#pragma once

#include <ev.h>

#include "worker/child/child_config.h"
#include "worker/child/message.h"

struct child_process;

struct child_process_owner {
    /* The message lives until this returns. */
    void (*on_message)(void *context, const struct message *message);
    /* It has sent something that is no message, or made a forbidden call. The owner must abandon
     * it. */
    void (*on_broken)(void *context, const char *how);
    /* The process has ended, and the child is freed when this returns. */
    void (*on_exit)(void *context, const char *how);
    void *context;
};

/* `fds` become its descriptors from CHILD_FIRST_TEMPLATE_FD on. Returns NULL with errno. */
struct child_process *child_process_start(struct ev_loop *loop, const char *role,
                                          const struct child_config *config, const int *fds,
                                          int fd_count, const struct child_process_owner *owner);
void child_process_send(struct child_process *child, const struct message *message);
/* True also if the kernel does not tell. */
bool child_process_has_children(const struct child_process *child);

/* Kills it without waiting. Its owner hears no more, and it is freed when it has gone. */
void child_process_abandon(struct child_process *child);

/* For when the event loop has ended. Closing the link tells a worker or clerk to tidy up and go. */
void child_process_hang_up(struct child_process *child);
/* Waits for it until the deadline, then kills it; frees it. */
void child_process_finish(struct child_process *child, int64_t deadline_ms);
void child_process_finish_abandoned(void);
