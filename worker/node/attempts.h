/*
 * The jobs that a node holds, each under a token. An attempt has at most one question open with
 * Redis, and asks it again after a lost connection: all of them can be repeated.
 */
#pragma once

#include "common/redis/redis.h"
#include "worker/node/children.h"

struct attempts;

/* All that it points to must last until attempts_disconnect. */
struct attempts_setup {
    struct ev_loop *loop;
    const struct node_plan *plan;
    struct children *children;
    struct redis *commands;
    void (*on_concluded)(void *context); /* Redis has taken a result, or taken a job back */
    void *context;
};

struct attempts *attempts_open(const struct attempts_setup *setup);
/* The event loop is about to end: answers from Redis are ignored from here on. */
void attempts_halt(struct attempts *attempts);
/* Call it before `commands` is closed, and attempts_free after. */
void attempts_disconnect(struct attempts *attempts);
void attempts_free(struct attempts *attempts);

/* A message from the node's stream. */
void attempts_receive(struct attempts *attempts, const char *packed, size_t size);
/* Hands waiting attempts to idle children. */
void attempts_dispatch(struct attempts *attempts);
/* After a reconnect. */
void attempts_resume(struct attempts *attempts);
/* The node has lost its lease: stops what is running. */
void attempts_revoke_all(struct attempts *attempts);

size_t attempts_count(const struct attempts *attempts);
/* For a draining node without Redis: whether a job is still young enough to matter. */
bool attempts_are_worth_waiting_for(const struct attempts *attempts);
