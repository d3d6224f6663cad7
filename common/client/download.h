/* Fetching a workspace's file, or a range of it, in pieces that the pool accepts. */
#pragma once

#include "common/client/client.h"

struct download {
    const char *conversation, *path;
    int64_t revision;
    int64_t offset, length; /* what the file lacks of this range is left out */
    /* Gets each piece in order. -1 with a fault ends the download. */
    int (*on_piece)(void *context, const char *bytes, size_t size, struct fault *fault);
    void *context;
};

int download_run(struct client *client, struct download download, struct fault *fault);
