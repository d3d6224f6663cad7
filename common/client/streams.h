/* The commands that carry jobs and events through Redis, and what their failures mean. */
#pragma once

#include "common/client/blocking.h"

enum streams_failure {
    STREAMS_FAILED,
    STREAMS_NOBODY_THERE,
    STREAMS_HUNG_UP,
    STREAMS_REFUSED,
};

struct pool_streams;

/* For a program with an event loop and connections of its own, which does the waiting itself. */
struct streams_carrier {
    /* As redis_call, and it calls streams_note_failure. It may end a blocking read early. */
    struct value *(*call)(struct pool_streams *streams, const struct command *command,
                          struct arena *arena, struct fault *fault);
    void (*pause)(struct pool_streams *streams, int64_t ms);
    /* Has later calls connect afresh. */
    void (*reset)(void);
    int64_t block_ms; /* how long one read waits for events */
};

/* Start from {0}. It points into itself, so it must not be moved while it is open. */
struct pool_streams {
    struct blocking_redis connection;
    bool expects_redis; /* so that one that is not there yet is waited for too */
    enum streams_failure last_failure;
    /* With a carrier nothing is opened or closed, and of `connection` only `prefix` is set. */
    const struct streams_carrier *carrier;
    void *context; /* the carrier's */
    /* The job whose events are being read. A carrier may leave out the fields of other entries. */
    const char *wanted_id;
};

/* As blocking_open. */
int streams_open(struct pool_streams *streams, const struct settings *settings,
                 struct fault *fault);
void streams_close(struct pool_streams *streams);

/* As redis_call. */
struct value *streams_call(struct pool_streams *streams, const struct command *command,
                           struct arena *arena, struct fault *fault);
void streams_pause(struct pool_streams *streams, int64_t ms);
/* The key of a reply stream. */
const char *streams_replies(const struct pool_streams *streams, struct arena *arena,
                            const char *name);

/* Takes what a `struct redis_owner` is told, with the streams as `context`. */
void streams_note_failure(void *context, const char *reason, bool lasting);
/* Whether it is worth trying again after the last failure. */
bool streams_may_recover(const struct pool_streams *streams);

/* Returns -1 with a fault unless a scheduler is active and a node has joined. */
int streams_check_pool(struct pool_streams *streams, struct fault *fault);

/*
 * For a command that may move more than Redis allows, which it shows only by hanging up on that
 * command each time while it answers others. Returns the reply, or NULL with a fault. `too_large`
 * is set if that was the cause, and is otherwise left alone.
 */
const struct value *streams_carry(struct pool_streams *streams, struct arena *arena,
                                  const struct command *command, bool *too_large,
                                  struct fault *fault);

/* Adds an encoded job to the jobs stream. Returns the entry's id, or fails as streams_carry. */
const char *streams_add_job(struct pool_streams *streams, struct arena *arena,
                            const struct buffer *payload, bool *too_large, struct fault *fault);
