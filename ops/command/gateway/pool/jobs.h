/*
 * Sending jobs for a request, as its tenant. A handler uses the tenant's own names of conversations
 * throughout: names.h turns them into the pool's here, on the way in and out.
 */
#pragma once

#include "ops/command/gateway/http/request.h"

/* The envelope of a job with a new id; add the operation's fields to it. */
struct value *jobs_new(struct http_request *request, const char *op, const char *conversation);

/*
 * Returns the job's result, whatever its status, or NULL with the request's fault. If the client
 * hangs up, the job is cancelled, and no further one is sent.
 */
struct value *jobs_call(struct http_request *request, const struct value *job);
/* As jobs_call, and a status other than `ok` is a fault with the result's code and message. */
struct value *jobs_require(struct http_request *request, const struct value *job);
/* That check alone. `result` may be NULL, after a call that has failed. */
int jobs_check(struct http_request *request, const struct value *result);

/* Gets each event before the result. The event lives until this returns. */
typedef void jobs_listener(struct http_request *request, const struct value *event);
/* As jobs_call. `listener` may be NULL. */
struct value *jobs_stream(struct http_request *request, const struct value *job,
                          jobs_listener *listener);

/*
 * Two requests may give one id to different jobs at once, and each must get its own result. So such
 * a job gets a `trace` by which its events can be told, unless it has one. Returns that, or NULL.
 */
const char *jobs_mark(struct http_request *request, struct value *job);
/* Takes out of an event what the gateway put into its job for its own ends. */
void jobs_restore_event(const struct http_request *request, struct value *event);

/* Waits only until the job has its place in the queue. It is then done whatever the client does. */
int jobs_enqueue(struct http_request *request, const struct value *job);
/* For cleaning up: sends a job even if the client has gone, and does not wait for its result. */
void jobs_send_and_forget(struct http_request *request, const struct value *job);
