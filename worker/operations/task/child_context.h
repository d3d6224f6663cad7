/* What a worker or clerk keeps from one job to the next, and how an attempt reaches its node. */
#pragma once

#include "common/config/settings.h"
#include "common/protocol/outcome_summary.h"

/* Redis's answer when an attempt asks whether it may commit; see commit.lua. */
enum commit_leave { LEAVE_GRANTED, LEAVE_CANCELLED, LEAVE_REVOKED };

/* An attempt ends with exactly one call of `answer` or `release`. */
struct node_calls {
    /* Publishes an encoded event other than the result. */
    void (*announce)(const char *type, const struct buffer *event);
    /* Moves the attempt's deadline. */
    void (*extend)(int64_t extra_ms);
    /* It returns at once, so that the attempt can sync while Redis is asked. */
    void (*ask_leave)(const char *mark, bool records_cancel);
    enum commit_leave (*await_leave)(void);
    void (*answer)(const struct outcome_summary *summary, const struct buffer *result);
    /* Gives the job back, to be tried again. */
    void (*release)(const char *reason);
};

struct child_context {
    const struct settings *settings;
    const char *name; /* "NODE/INDEX" */
    const struct value *image;
    const struct node_calls *node;
    int interrupt; /* readable when the node wants a run stopped */
    int store;
    struct cell_pool *pool; /* NULL in a clerk */
};
