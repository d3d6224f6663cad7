/* Storing local files of any size in a workspace, all of them or none. */
#pragma once

#include "common/client/local_file.h"
#include "common/client/window.h"

struct upload_source {
    const char *path;         /* in the workspace */
    const struct value *data; /* its bytes, or NULL if they are those of `local` */
    struct local_file local;  /* examined */
};

struct upload {
    const struct value *job; /* an `upload` without files */
    struct upload_source *sources;
    size_t count;
    const struct transfer_watcher *watcher; /* may be NULL */
};

/*
 * Returns the result in `arena`, whatever its status, or NULL with a fault. It has one file open at
 * a time, and reads them all again if the pool loses what it has staged.
 */
struct value *upload_run(struct client *client, struct arena *arena, const struct upload *upload,
                         struct fault *fault);
