/* One HTTP request, as its handler sees it. All that these functions return is in its arena. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "common/base/fault.h"
#include "common/base/value.h"

struct http_request {
    struct arena *arena; /* lasts until the handler has returned */
    const char *method;
    const char *path; /* as it was sent, without the query; it may hold a key, so never log it */
    const char *tenant;
    const char *user; /* the `user` of its jobs; NULL unless a handler sets it */
    void *context;    /* the API's own, for instance from `authenticate` to the handler */

    /* The code is one of the wire or of status.h. One without a code counts as `unavailable`. */
    struct fault fault;
    int64_t retry_after_ms; /* for the fault `overloaded` */

    /* Set once the client has hung up or was too slow. Its job is then cancelled, */
    volatile sig_atomic_t is_gone;
    /* unless the handler has set this, in which case the job goes on without it. */
    bool leaves_jobs_running;

    /* These maps are decoded, and their texts are UTF-8 without NUL. */
    struct value *parameters, *query;
    struct value *headers; /* by names in lower case; the texts are as they came */
    struct http_stream *stream;
    int64_t passing_bytes; /* the most that request_reserve_passing was given */
};

/* For a handler: `return REFUSE(request, "not_found", "there is no %s", name)`. */
#define REFUSE(request, ...) FAULT(&(request)->fault, __VA_ARGS__)

/* Each is NULL if it is absent. */
const char *request_parameter(const struct http_request *request, const char *name);
const char *request_query(const struct http_request *request, const char *name);
const char *request_header(const struct http_request *request, const char *name);
/* What follows `scheme`, such as "Bearer", in the Authorization header. */
const char *request_credentials(const struct http_request *request, const char *scheme);

/* The body's Content-Length: 0 without a body, and -1 if it comes in chunks. */
int64_t request_body_size(const struct http_request *request);
/* The next bytes of the body. Returns 0 at its end, or -1 with the fault. */
ssize_t request_read(struct http_request *request, void *bytes, size_t most);
/* The whole body as a bin, or NULL with the fault, which is `too_large` past `most` bytes. */
struct value *request_body(struct http_request *request, int64_t most);
/*
 * The body as a map, whatever its Content-Type, or NULL with the fault. No body is an empty map,
 * and {"$bin": BASE64} is a bin. Its size is bounded by `limits.job_mb`.
 */
struct value *request_json(struct http_request *request);

/*
 * Counts memory that the handler is about to hold against its tenant's share, until the request
 * ends. Fails as `overloaded`. Bodies, answers and transfers are counted without it.
 */
int request_reserve(struct http_request *request, int64_t bytes);
/* The same for memory that is freed before the next such call, so that only the most counts. */
int request_reserve_passing(struct http_request *request, int64_t bytes);
#define REQUEST_NO_MEMORY "this tenant's open requests hold its whole share of the gateway's memory"
