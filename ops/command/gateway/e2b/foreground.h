/*
 * A sandbox does one thing at a time, so it has no background commands. But an SDK starts one just
 * as it starts any other, and only the calls that follow give it away. So a call waits for a short
 * command, and is refused during a long one. This holds for the commands of this gateway; behind
 * those of another, a call waits in the pool's queue.
 */
#pragma once

#include "ops/command/gateway/e2b/sandbox.h"

/* A command that is being served. Start from {0}. */
struct foreground {
    const char *key;
    const char *job_id;
    int64_t pid;
    int64_t started_ms; /* on the monotonic clock; 0 while it is queued or being killed */
};

#define AUTO_FOREGROUND __attribute__((cleanup(foreground_release)))

/* Returns 0 once the sandbox has no command, or -1 with the fault. */
int foreground_await(struct http_request *request, const struct e2b_sandbox *sandbox);
/* As sandbox_enter, and then that. */
struct e2b_sandbox *foreground_enter(struct http_request *request);

/* Awaits the sandbox, takes it for this command, and gives that a pid. */
int foreground_take(struct http_request *request, const struct e2b_sandbox *sandbox,
                    struct foreground *command);
void foreground_release(struct foreground *command);
/* The sandbox's command, or NULL. It lasts until the handler next waits. */
struct foreground *foreground_find(struct http_request *request, const struct e2b_sandbox *sandbox);
