/*
 * Stops a run whose sandbox has timed out or been killed, through this gateway or another. It looks
 * at the sandbox's record every second, on a fiber beside the handler's, so a short run costs
 * nothing.
 */
#pragma once

#include <ev.h>

#include "ops/command/gateway/e2b/sandbox.h"

/* Set the first three members, and leave the rest 0. */
struct vigil {
    struct http_request *request;
    const struct e2b_sandbox *sandbox;
    const char *job_id;

    ev_timer timer;
    struct fiber *handler;
    bool is_looking, has_sandbox_ended;
};

void vigil_begin(struct vigil *vigil);
/* Returns whether the sandbox has ended. It need not have begun. */
bool vigil_end(struct vigil *vigil);
