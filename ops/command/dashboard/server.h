/* The dashboard's HTTP server. This is the only module that uses libmicrohttpd. */
#pragma once

#include "ops/command/dashboard/access.h"
#include "ops/command/dashboard/callers.h"
#include "ops/command/snapshot/source.h"

/* Between start and stop, one thread of the server's own is the only user of these. */
struct server {
    struct status_source *source;
    const struct access *access;
    struct MHD_Daemon *daemon;
    struct callers callers;
    bool redis_down; /* as last logged */
};

/* Takes over the listening socket. */
int server_start(struct server *server, int listener, struct fault *fault);
void server_stop(struct server *server);
