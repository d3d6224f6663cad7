/* A workspace's files and folders at one revision. */
#pragma once

#include "ops/command/gateway/http/request.h"

struct listed {
    const char *path;
    bool is_folder;
    /* A folder has no size, and the time of the newest file beneath it, or else 0. */
    int64_t size, modified_ms;
};

/* It lives in the request's arena. The entries are sorted by path. */
struct listing {
    struct listed *entries;
    size_t count;
    int64_t revision;
    const char *root; /* the name by which the API's clients know the top folder */
};

int listing_fetch(struct http_request *request, const char *conversation, const char *root,
                  struct listing *listing);
/* The entry for a clean path, or for "", the top. NULL with a `not_found` fault. */
const struct listed *listing_find(struct http_request *request, const struct listing *listing,
                                  const char *path);
/* What follows `folder` in the entry's path, or NULL if it does not lie beneath it. */
const char *listing_below(const struct listed *entry, const char *folder);
