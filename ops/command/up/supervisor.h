/* Keeps a chain of services running, each of which depends on those before it. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

struct service {
    const char *name;
    const struct value *command; /* a list of str; the first is the executable's path */
    const char *ready_text;      /* in a line of its stdout, in any letter case */
    const char *warning_text;    /* marks lines of its stdout that are worth logging; may be NULL */
    int64_t stop_ms;             /* from SIGTERM to SIGKILL */
    /* Called with that line each time that it becomes ready; may be NULL. A failure stops all. */
    int (*on_ready)(void *context, const char *line, struct fault *fault);
    void *context;
    bool reloads;      /* it gets SIGHUP whenever the supervisor gets SIGUSR1 */
    int inherits[2];   /* descriptors that stay open in it, under the same numbers; 0 for none */
    bool is_powerless; /* it has no capability from its first instruction on */
};

/*
 * Starts the services in order, each once the one before is ready, then prints `announcement`,
 * to which an `on_ready` may have added.
 * One that dies after having been ready is restarted. SIGTERM, SIGINT and SIGHUP stop them in
 * reverse order. Fails if one cannot start or does not stop cleanly; none outlives the call.
 */
int supervisor_run(const struct service *services, size_t count, const struct buffer *announcement,
                   struct fault *fault);
