/* A run in a sandbox, whose output is passed on as it comes. Code and commands share it. */
#pragma once

#include "ops/command/gateway/e2b/sandbox.h"

enum output_channel { CHANNEL_STDOUT, CHANNEL_STDERR, CHANNEL_COUNT };

/* "stdout" and "stderr". */
extern const char *const running_channels[CHANNEL_COUNT];

struct run_follower {
    /* Begins the answer. It is called once, when the program starts. */
    void (*on_start)(struct http_request *request, void *context);
    void (*on_output)(struct http_request *request, void *context, enum output_channel channel,
                      const char *text, size_t size);
    void *context;
};

/*
 * A run with the sandbox's environment and as much time as the tenant may have, or NULL.
 * `variables` add to that environment, and may be NULL. `folder` is a clean path.
 */
struct value *running_job(struct http_request *request, const struct e2b_sandbox *sandbox,
                          const struct value *variables, const char *folder);

/*
 * Returns the result of a program that ran, however it ended, once all its output has been passed
 * on. Otherwise NULL with the fault, which is ERRORS_GONE if the sandbox ended meanwhile.
 */
const struct value *running_follow(struct http_request *request, const struct e2b_sandbox *sandbox,
                                   const struct value *job, const struct run_follower *follower);
