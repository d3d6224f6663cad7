/*
 * Warm interpreters. The node runs one process for each template; a worker asks it for a fork of
 * its own, and asks that fork for a runner in each new cell. worker/runtimes/python is the other
 * side.
 */
#pragma once

#include "worker/cell/confinement/confine.h"

/*
 * The template process: enters the image and executes Python, which serves the socket `requests`.
 * That is moved to descriptor 3, in place of whatever was there. It returns only on failure.
 */
int template_become(const struct settings *settings, uid_t uid, const char *preset, int requests,
                    struct fault *fault);

/* Asks the template behind `requests` for a fork. The caller owns the socket that is returned. */
int template_request_fork(const struct confine_policy *policy, int requests, struct fault *fault);
/* Waits for the fork's greeting, for as long as the template takes to warm up. */
int template_await_fork(int fork, struct fault *fault);

/* Asks that fork for a runner, in the cell whose init confine_start made from `confinement`. */
int template_request_runner(const struct confinement *confinement, int fork, int init_pidfd,
                            struct fault *fault);
