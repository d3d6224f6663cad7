/* Waiting for a transfer: showing its progress, and letting it tidy up before a signal ends it. */
#pragma once

#include "common/client/window.h"
#include "ops/command/terminal/progress.h"

enum { WATCH_SIGNALS = 3 };

/* It points into itself, so it must not be moved. One may be open at a time. */
struct transfer_watch {
    struct transfer_watcher watcher;
    struct progress progress;
    int64_t drawn_ms;
    struct sigaction before[WATCH_SIGNALS];
};

/* The first SIGINT, SIGTERM or SIGHUP interrupts the transfer. A second of a kind ends the process.
 */
void watch_begin(struct transfer_watch *watch, bool shows_progress);
/* Does not return if such a signal came. */
void watch_end(struct transfer_watch *watch);
