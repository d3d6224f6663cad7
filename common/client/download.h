/* Fetching a workspace's file of any size, or a range of it, from one revision. */
#pragma once

#include "common/client/window.h"

/* The codes of faults that a caller may want to tell from the rest. */
#define DOWNLOAD_REFUSED "refused"       /* the pool cannot give this file */
#define DOWNLOAD_UNANSWERED "unanswered" /* the pool serves nothing at present */

struct download {
    /* A `download` job for the whole range. What the file lacks of that is left out. */
    const struct value *job;
    /* Gets each piece in order. -1 with a fault ends the download. */
    int (*on_piece)(void *context, const char *bytes, size_t size, struct fault *fault);
    void *context;
    const struct transfer_watcher *watcher; /* may be NULL */
    const char *sha256;                     /* that the file must have; may be NULL */
};

/* A whole file is checked against its hash. */
int download_run(struct client *client, const struct download *download, struct fault *fault);
