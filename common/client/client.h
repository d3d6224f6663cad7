/*
 * A blocking client of the wire. This module opens one and makes its jobs; exchange.h sends a job
 * and follows it to its result; upload.h and download.h move files of any size. Nothing in this
 * folder prints or exits.
 */
#pragma once

#include "common/client/streams.h"

enum { CLIENT_PATIENCE_S = 10 };

/*
 * Start from {0}, and set the fields after `streams` once it is open. It points into itself, so
 * it must not be moved. It serves one thread, and one job at a time.
 */
struct client {
    struct pool_streams streams;
    const char *tenant, *user; /* of new jobs; each may be NULL */
    /* How long to bear with a lost Redis, an absent scheduler or node, or a full queue. */
    int64_t patience_ms;
    bool is_hasty; /* it has none for a job that the pool has not taken */
    /* Told when such a wait begins, and why; may be NULL. */
    void (*on_wait)(void *context, const char *reason, int64_t patience_ms);
    void *context;
};

#define AUTO_CLIENT __attribute__((cleanup(client_close)))

/* Connects on first use, so the only fault is that the settings name no usable Redis. */
int client_open(struct client *client, const struct settings *settings, struct fault *fault);
void client_close(struct client *client);

/* The envelope of a job with a new id; add the operation's fields to it. */
struct value *client_new_job(const struct client *client, struct arena *arena, const char *op,
                             const char *conversation);

/* The same for a job that does a part of `job`'s work, and is answered in a stream of its own. */
struct value *client_new_step(struct arena *arena, const struct value *job, const char *op,
                              const char *reply_to);

/* Applies the pool's rules for a job's form. Limits are left to the pool, which knows its own. */
int client_check(const struct value *job, struct fault *fault);
/* The same, and fills `payload`, which starts empty, with the job as it is sent. */
int client_encode(struct buffer *payload, const struct value *job, struct fault *fault);

/* NULL for a result without an error. */
const char *client_error_code(const struct value *result);
/* 0 for a result whose status is `ok`; otherwise its error is the fault. */
int client_outcome(const struct value *result, struct fault *fault);
