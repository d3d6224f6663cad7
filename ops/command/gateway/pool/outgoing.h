/* Fetching a workspace's file of any size, from one revision. Failures are the request's fault. */
#pragma once

#include "ops/command/gateway/http/request.h"

enum { OUTGOING_LATEST = -1 };

struct outgoing {
    const char *conversation, *path;
    int64_t revision;
    int64_t size;
    const char *mime, *sha256;
    /* These start as `path` and `mime`, but for types that a browser would run as a page. */
    const char *shown_name, *shown_type;
    bool is_inline; /* so not an attachment; false unless a handler sets it */
};

/* Looks the file up, and moves none of its bytes. */
int outgoing_find(struct http_request *request, const char *conversation, const char *path,
                  int64_t revision, struct outgoing *file);

/* Answers with the file as an attachment. It obeys HEAD, Range and If-Range. */
int outgoing_answer(struct http_request *request, const struct outgoing *file);

/* Gets each piece in order. -1 with the fault ends the reading. */
typedef int outgoing_sink(void *context, const char *bytes, size_t size, struct fault *fault);
int outgoing_read(struct http_request *request, const struct outgoing *file, int64_t offset,
                  int64_t length, outgoing_sink *sink, void *context);
