/* A progress bar on stderr. It draws nothing unless that is a terminal. */
#pragma once

#include "common/base/base.h"

struct progress {
    int64_t total, done;
    bool counts_bytes; /* of which the total may be unknown, and is then 0 */
    int64_t resumed;   /* done before this command began, so no guide to its pace */
    int64_t started_ms;
};

void progress_draw(const struct progress *progress);
/* Call this before anything else is printed. terminal_say does. */
void progress_erase(void);
