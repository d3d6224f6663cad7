/* Whether the pool is healthy, and if not, why. */
#pragma once

#include "ops/command/snapshot/backlog.h"
#include "ops/command/snapshot/series.h"

enum health_level { HEALTH_ERROR, HEALTH_WARNING, HEALTH_LEVELS };

extern const char *const health_levels[HEALTH_LEVELS];

struct health_problem {
    enum health_level level;
    const char *text;
};

struct health {
    bool healthy;                    /* no problem is an error */
    struct health_problem *problems; /* errors first */
    size_t problem_count;
};

struct health health_judge(struct arena *arena, const struct pool_reading *reading,
                           const struct pool_backlog *backlog, const struct series *series);
