/* What `sandpool doctor` looks at. No check leaves a change behind. */
#pragma once

#include "common/settings.h"

enum verdict { VERDICT_OK, VERDICT_WARNING, VERDICT_FAILED };

struct finding {
    enum verdict verdict;
    const char *detail;
    const char *remedy; /* NULL when all is well */
};

struct examination {
    struct arena *arena;
    const struct settings *settings;
    const char *redis_info; /* the text of INFO, for the checks of a Redis */
};

/* A table of checks ends with a NULL name. */
struct check {
    const char *name;
    struct finding (*run)(const struct examination *examination);
};

enum { OLDEST_REDIS = 7 };

extern const struct check host_checks[];
extern const struct check redis_checks[];
