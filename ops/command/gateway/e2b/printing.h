/*
 * What code prints, as lines for the SDKs. Two things are held back for a moment. One is an
 * unfinished line, so that a `print` is never split. The other is what looks like Python's
 * traceback, because E2B has the one that ends a program in the error and not on stderr.
 */
#pragma once

#include <ev.h>

#include "ops/command/gateway/e2b/running.h"

struct held_output {
    struct http_request *request;
    enum output_channel channel;
    bool may_have_traceback, is_traceback;
    struct buffer text;
    int64_t since_ms;
    ev_timer timer;
};

struct printing {
    struct held_output held[CHANNEL_COUNT];
};

void printing_open(struct printing *printing, struct http_request *request, bool is_python);
void printing_add(struct printing *printing, enum output_channel channel, const char *text,
                  size_t size);
/* Sends what is held, except for `traceback`, which may be NULL. */
void printing_close(struct printing *printing, const struct value *traceback);
