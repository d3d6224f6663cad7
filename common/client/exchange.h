/* Sending one job and following it to its result, through whatever is lost on the way. */
#pragma once

#include <signal.h>

#include "common/client/client.h"

struct exchange_listener {
    /* Gets each event before the result. The event lives until this returns. May be NULL. */
    void (*on_event)(void *context, const struct value *event);
    void *context;
    /* May be NULL. Once this is set the job is cancelled, and still followed to its result. */
    const volatile sig_atomic_t *interrupted;
    /* Told before that cancel is sent; may be NULL. */
    void (*on_cancel)(void *context);
    /* An interruption only ends the waiting: the job is sent all the same, and goes on. */
    bool leaves_job;
    /* If the result cannot be had, a cancel is sent once, so that the job does not run unasked. */
    bool withdraws_job;
    /* The job's `trace`, if that tells its events from those of others with its id; or NULL. */
    const char *only_trace;
};

/*
 * Returns the job's result in `arena`, whatever its status, or NULL with a fault. The job is sent
 * again under its id when it or its result is lost and when the pool is overloaded. The fault says
 * whether the outcome is unknown, and has the code `too_large` if Redis will not take the job.
 * `listener` may be NULL.
 */
struct value *exchange_call(struct client *client, struct arena *arena, const struct value *job,
                            const struct exchange_listener *listener, struct fault *fault);

/* As exchange_call, and a status other than `ok` is a fault too. */
struct value *exchange_require(struct client *client, struct arena *arena, const struct value *job,
                               struct fault *fault);

/* Sends a job once, and does not wait for its result. */
void exchange_send_once(struct client *client, const struct value *job);

/* exchange_call in steps, so that several jobs can be on their way. */
struct exchange;
/* Returns once Redis has the job, which is then needed no more. NULL with a fault. */
struct exchange *exchange_start(struct client *client, const struct value *job,
                                const struct exchange_listener *listener, struct fault *fault);
/* To be called at most once. */
struct value *exchange_await(struct exchange *exchange, struct arena *arena, struct fault *fault);
/* For a reply stream that is this job's alone. If Redis refuses, the events stay until they expire.
 */
void exchange_empty_replies(const struct exchange *exchange);
/* A job that has no result yet goes on in the pool. */
void exchange_free(struct exchange *exchange);
