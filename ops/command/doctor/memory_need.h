/* How much memory a pool may take on one machine. */
#pragma once

#include "ops/command/doctor/check.h"

struct memory_need {
    int64_t megabytes;
    const char *parts; /* what that is the sum of, in words */
};

/* With a run at the highest limit on each worker. */
struct memory_need memory_need_of(const struct examination *examination, int workers);
