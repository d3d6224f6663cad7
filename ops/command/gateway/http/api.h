/*
 * What an HTTP API consists of: routes, a way to tell the tenant, and a form for refusals. Each API
 * is a folder beside this one, and a row in gateway.c.
 *
 * A handler is straight-line code. It runs on a fiber of its own, and whenever it waits for its
 * client or the pool, other handlers run. They share one thread, so they need no locks, and must
 * never block in a system call.
 */
#pragma once

#include "common/config/options.h"
#include "ops/command/gateway/http/request.h"

/* A table of routes ends with a NULL method. The first that matches is taken. */
struct gateway_route {
    const char *method; /* a GET route serves HEAD too */
    /* "/files/{name}/{path...}": {name} is one part that is not empty, and {path...} the rest. */
    const char *pattern;
    /* Answers and returns 0, or returns -1 with `request->fault`, which the client is then told. */
    int (*handle)(struct http_request *request);
    bool is_public; /* it is not authenticated, and so has no tenant */
};

struct gateway_api {
    /* What stands before the routes' patterns, as a pattern. The second may be NULL. */
    const char *prefixes[2];
    const struct gateway_route *routes;
    /* Sets `request->tenant`, or fails as a handler does. NULL means api_accept_bearer. */
    int (*authenticate)(struct http_request *request);
    /* Answers with `request->fault`, which usually has that status. NULL means api_refuse. */
    void (*refuse)(struct http_request *request, unsigned status);

    const struct option_spec *options; /* further ones of `sandpool gateway`; may be NULL */
    /* Called at the start and on SIGHUP; may be NULL. If it fails, it keeps what it had. */
    int (*load)(struct fault *fault);
};

/* Sets the tenant from a key of the keys file, or fails as `unauthorized`. `key` may be NULL. */
int api_accept_key(struct http_request *request, const char *key);
/* The same for `Authorization: Bearer KEY`. */
int api_accept_bearer(struct http_request *request);
/* Answers {error: {code, message}}. */
void api_refuse(struct http_request *request, unsigned status);
/* The body of that answer. */
struct value *api_refusal(struct http_request *request);

/* Finds the request's route among `apis`, which end with NULL, and sees that it gets an answer. */
void api_serve(const struct gateway_api *const *apis, struct http_stream *stream);
