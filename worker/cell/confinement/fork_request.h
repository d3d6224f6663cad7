/*
 * The requests that a worker sends to a template and to its fork of it, encoded and decoded here
 * alone. Each is one packet, with its descriptors attached. These functions set errno.
 */
#pragma once

#include <linux/filter.h>

#include "worker/cell/confinement/confine.h"

/* Where a template has the socket on which workers ask for forks. */
enum { FORK_REQUESTS_FD = 3 };

enum fork_word {
    FORK_FOR_WORKER = 'F', /* to a template: fork for the worker behind the attached socket */
    FORK_GREETING = 'R',   /* from that fork, once */
    FORK_INTO_CELL = 'C',  /* to that fork: fork into a cell */
};

/* A request as received. It points into itself, and owns its descriptors. */
struct fork_request {
    int worker; /* of FORK_FOR_WORKER: the socket that the fork is to serve */
    struct confinement cell;
    struct confine_policy policy;
    struct sock_filter filter[BPF_MAXINSNS];
};

int fork_request_send_fork(int socket, const struct confine_policy *policy, int worker);
int fork_request_send_runner(int socket, const struct confinement *cell, int init_pidfd);

/* Waits for one of `kind`. EPIPE if the peer has gone, and EBADMSG if anything else came. */
int fork_request_receive(int socket, enum fork_word kind, struct fork_request *request);
/* Closes the descriptors of a received request that have not been taken from it. */
void fork_request_close(struct fork_request *request);
