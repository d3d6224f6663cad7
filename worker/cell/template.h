/*
 * Warm interpreters. The node runs one process for each template; a worker asks it for a fork of
 * its own, and asks that fork for a runner in each new cell. worker/runtimes/python is the other
 * side.
 */
#pragma once

#include "worker/cell/cell_factory.h"

/* The template process: enters the image and executes Python. It returns only on failure. */
int template_become(const struct child_config *config, const char *preset, struct fault *fault);

/* Asks the template behind `requests` for a fork, and returns the socket to that fork. */
int template_request_fork(const struct cell_factory *factory, int requests, struct fault *fault);
/* Waits for the fork's greeting, for as long as the template takes to warm up. */
int template_await_fork(int fork, struct fault *fault);

/* `fds` are the cell's ends of its streams, control socket and status pipe, in that order. */
int template_request_runner(const struct cell_factory *factory, int fork, int init_pidfd,
                            const int *fds, const struct cgroup *cgroup, struct fault *fault);
