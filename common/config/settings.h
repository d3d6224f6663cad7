/* The settings of all programs: a plain struct, whose members are the rows of settings.def. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

enum { SETTING_TEXT = 1024 };
/* What a job is allowed beyond `attempt_grace_ms`, for each MB that it stores or removes. */
enum { GRACE_MS_PER_MB = 20 };

struct limits {
#define LIMIT(member, ...) int64_t member;
#define NUMBER(...)
#define FLAG(...)
#define TEXT(...)
#include "common/config/settings.def"
};

struct settings {
    struct limits limits;
#define LIMIT(...)
#define NUMBER(member, ...) int64_t member;
#define FLAG(member, ...) bool member;
#define TEXT(member, ...) char member[SETTING_TEXT];
#include "common/config/settings.def"
};

void settings_init(struct settings *settings);
int settings_set(struct settings *settings, const char *key, const char *text, struct fault *fault);
/* Takes "key=value". */
int settings_assign(struct settings *settings, const char *assignment, struct fault *fault);

/* A map of the settings whose keys start with `group` (such as "limits."), without that start. */
struct value *settings_describe(struct arena *arena, const struct settings *settings,
                                const char *group);
