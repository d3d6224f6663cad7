/* What a check of `sandpool doctor` is given, and what it finds. None leaves a change behind. */
#pragma once

#include "common/redis/diagnosis.h"
#include "common/redis/redis.h"

enum verdict { VERDICT_OK, VERDICT_WARNING, VERDICT_FAILED };

struct finding {
    enum verdict verdict;
    const char *detail;
    const char *remedy; /* NULL when all is well */
};

struct examination {
    struct arena *arena;
    const struct settings *settings;
    /* For the checks of a Redis. */
    struct redis *redis;
    const char *redis_info;    /* the text of INFO; empty if the server does not tell */
    const char *redis_failure; /* the reason for the connection's last failure */
};

/* A table of checks ends with a NULL name. */
struct check {
    const char *name;
    struct finding (*run)(const struct examination *examination);
};
