/* The jobs of a transfer that are on their way, oldest first. */
#pragma once

#include "common/client/exchange.h"

enum { WINDOW_MOST_JOBS = 4 };

/* Whoever waits for a transfer. Any member may be NULL. */
struct transfer_watcher {
    /* `total` is 0 if it is not known. */
    void (*on_progress)(void *context, int64_t done, int64_t total);
    void *context;
    /* Once this is set, the transfer is given up, and what it has left in the pool is removed. */
    const volatile sig_atomic_t *interrupted;
};

/* Made by window_open, and not to be moved once it has jobs. */
struct job_window {
    struct client *client;
    struct transfer_watcher watcher;
    bool empties_replies; /* once a job's result is read, since its reply stream is its own */
    struct exchange_listener listener;
    struct exchange *jobs[WINDOW_MOST_JOBS];
    size_t count;
};

#define AUTO_WINDOW __attribute__((cleanup(window_forget)))

/* `watcher` may be NULL. */
struct job_window window_open(struct client *client, const struct transfer_watcher *watcher);
/* The jobs go on in the pool, but are not resent. */
void window_forget(struct job_window *window);

int window_send(struct job_window *window, const struct value *job, struct fault *fault);
/* The result of the oldest job, as exchange_call gives it. */
struct value *window_receive(struct job_window *window, struct arena *arena, struct fault *fault);

void window_report(const struct job_window *window, int64_t done, int64_t total);
bool window_is_interrupted(const struct job_window *window);
