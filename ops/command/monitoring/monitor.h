/* A small read-only HTTP server for operators: the dashboard, and a gateway's metrics. */
#pragma once

#include "common/base/buffer.h"
#include "ops/command/monitoring/access.h"
#include "ops/command/monitoring/callers.h"

#define MONITOR_PLAIN_TEXT "text/plain; charset=utf-8"

/* It starts as an empty 200 in plain text. */
struct monitor_answer {
    unsigned status;
    const char *type;
    struct buffer body;
};

/* Set the first two members. Between start and stop, one thread of its own calls `serve`. */
struct monitor {
    void (*serve)(void *context, const char *path, struct monitor_answer *answer);
    void *context;
    struct access access;
    struct MHD_Daemon *daemon;
    struct callers callers;
};

/* `token_file` may be NULL. At most `most_callers` connections are served at a time. */
int monitor_start(struct monitor *monitor, const char *address, const char *token_file,
                  unsigned most_callers, struct fault *fault);
/* Does nothing if it has not started. */
void monitor_stop(struct monitor *monitor);

/* Answers with one line of text. */
void monitor_say(struct monitor_answer *answer, unsigned status, const char *text);
