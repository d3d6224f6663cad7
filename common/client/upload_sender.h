/* Carries the jobs of upload_parts.h to the pool, for whoever has the bytes. */
#pragma once

#include "common/client/upload_parts.h"
#include "common/client/window.h"

/* Made by upload_sender_open, and not to be moved once it has advanced. */
struct upload_sender {
    struct upload_parts *parts;
    struct job_window window;
    struct arena *arena;
    int64_t total;        /* of bytes, for the watcher; 0 if it is not known */
    struct value *result; /* of the whole upload, in `arena`, once that is over */
    bool is_lost;         /* as UPLOAD_IS_LOST */
};

/* The arguments are as for upload_parts_new and window_open. */
struct upload_sender upload_sender_open(struct client *client, struct arena *arena,
                                        const struct value *job, struct value *expect,
                                        const struct transfer_watcher *watcher);
/* Returns 1 once `parts` has room for more bytes, 0 once there is a result, or -1 with a fault. */
int upload_sender_advance(struct upload_sender *sender, struct fault *fault);
/* Drops what was staged and not stored. If that fails, the pool collects it in time. */
void upload_sender_close(struct upload_sender *sender);
