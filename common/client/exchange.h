/* Sending one job and following it to its result, through whatever is lost on the way. */
#pragma once

#include <signal.h>

#include "common/client/client.h"

struct exchange_listener {
    /* Gets each event before the result. The event lives until this returns. */
    void (*on_event)(void *context, const struct value *event);
    void *context;
    /* May be NULL. Once this is set the job is cancelled, and still followed to its result. */
    const volatile sig_atomic_t *interrupted;
    /* Told before that cancel is sent; may be NULL. */
    void (*on_cancel)(void *context);
};

/*
 * Returns the job's result in `arena`, whatever its status, or NULL with a fault. The job is sent
 * again under its id when it or its result is lost and when the pool is overloaded. The fault says
 * whether the outcome is unknown. `listener` may be NULL.
 */
struct value *exchange_call(struct client *client, struct arena *arena, const struct value *job,
                            const struct exchange_listener *listener, struct fault *fault);

/* As exchange_call, and a status other than `ok` is a fault too. */
struct value *exchange_require(struct client *client, struct arena *arena, const struct value *job,
                               struct fault *fault);
