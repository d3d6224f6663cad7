/*
 * A sandbox is the conversation e2b.ID, which holds its files and variables. What is known about it
 * stands in a second one, its record, which never runs a program. So a running program can neither
 * change the record nor keep a reader of it waiting, and the gateway itself need keep nothing.
 *
 * Failures are the request's fault, which is ERRORS_GONE unless the sandbox is alive.
 */
#pragma once

#include "ops/command/gateway/http/request.h"

/* A record's name is this and the sandbox's id. */
#define SANDBOX_RECORD "e2b-record."

struct e2b_sandbox {
    const char *id, *conversation, *record;
    const char *template;
    int64_t started_ms, ends_ms, memory_mb, disk_mb;
    struct value *metadata;    /* the client's own */
    const struct value *files; /* of the record, as `list` gives them */
};

struct e2b_sandbox *sandbox_new(struct arena *arena, const char *id);
/* From a record's `metadata`. NULL if that describes no sandbox; its time may be up. */
struct e2b_sandbox *sandbox_read(struct arena *arena, const char *id, const struct value *notes);
struct e2b_sandbox *sandbox_find(struct http_request *request, const char *id);
/* The one that the request has the token of. */
struct e2b_sandbox *sandbox_enter(struct http_request *request);

/* `variables` is its environment, and may be NULL. */
int sandbox_create(struct http_request *request, struct e2b_sandbox *sandbox,
                   const struct value *variables);
int sandbox_set_end(struct http_request *request, struct e2b_sandbox *sandbox, int64_t ends_ms);
int sandbox_erase(struct http_request *request, const struct e2b_sandbox *sandbox);

/*
 * Takes the result, or NULL, of a job that changed the sandbox. A job that came after a kill has
 * made the conversation anew, and then this erases it again.
 */
int sandbox_confirm(struct http_request *request, const struct e2b_sandbox *sandbox,
                    const struct value *result);
/* As jobs_require, for such a job. */
struct value *sandbox_change(struct http_request *request, const struct e2b_sandbox *sandbox,
                             const struct value *job);

/* A record's files hold JSON. */
int sandbox_store(struct http_request *request, const struct e2b_sandbox *sandbox, const char *path,
                  const struct value *content);
struct value *sandbox_load(struct http_request *request, const struct e2b_sandbox *sandbox,
                           const char *path);
/* The size of such a file when the sandbox was found, or -1. */
int64_t sandbox_stored_size(const struct e2b_sandbox *sandbox, const char *path);
/* A new map of the environment that it was created with. */
struct value *sandbox_variables(struct http_request *request, const struct e2b_sandbox *sandbox);

/* As E2B describes one, without its tokens. */
struct value *sandbox_describe(struct arena *arena, const struct e2b_sandbox *sandbox);
