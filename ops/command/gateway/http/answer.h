/*
 * Answering a request, whole or piece by piece. Every answer forbids caching, sniffing and scripts.
 * Those that return an int give 0, or -1 with the request's fault, so a handler can end in one.
 */
#pragma once

#include "ops/command/gateway/http/request.h"

#define ANSWER_UNKNOWN_SIZE ((int64_t)-1)

/*
 * Before the answer begins. It replaces a header that is spelt the same, a usual one too. Bytes
 * that are not printable ASCII are percent-encoded.
 */
void answer_header(struct http_request *request, const char *name, const char *text);
/* Sets Content-Disposition, with the last part of `path` as the name. */
void answer_as_attachment(struct http_request *request, const char *path);

/* `type` may be NULL if there are no bytes. */
int answer_bytes(struct http_request *request, unsigned status, const char *type, const void *bytes,
                 size_t size);
/* A bin becomes {"$bin": BASE64}. */
int answer_json(struct http_request *request, unsigned status, const struct value *value);

/*
 * The answer ends when the handler returns 0. If it returns -1, the connection is cut, so the
 * client cannot take a part for the whole.
 */
void answer_begin(struct http_request *request, unsigned status, const char *type, int64_t size);
bool answer_has_begun(const struct http_request *request);
/* Waits while the client is behind. Fails once it has gone. */
int answer_write(struct http_request *request, const void *bytes, size_t size);
/* The same without waiting, for a timer that fires while the handler waits for something else. */
void answer_write_at_once(struct http_request *request, const void *bytes, size_t size);
/* Begins a 200 that proxies pass on at once. The static `filler` is written in each long silence.
 */
void answer_begin_live(struct http_request *request, const char *type, const char *filler,
                       size_t size);

/* Writes a `data:` line of JSON. The first begins a 200 of type text/event-stream. */
int answer_event(struct http_request *request, const struct value *event);
