/* The settings of all programs: a plain struct, whose members are the rows of settings.def. */
#pragma once

#include "common/config/tenant_limits.h"

enum { SETTING_TEXT = 1024 };
/* What a job is allowed beyond `attempt_grace_ms`, for each MB that it stores or removes. */
enum { GRACE_MS_PER_MB = 20 };

/* A tenant's limit has the key SETTINGS_TENANT NAME ".limits." KEY. */
#define SETTINGS_TENANT "tenant."

struct settings {
    struct limits limits; /* the pool's; for those of a job, use settings_limits */
    struct limits widest; /* of each limit, the most that any tenant has */
    struct tenant_limits tenants;
#define LIMIT(...)
#define NUMBER(member, ...) int64_t member;
#define FLAG(member, ...) bool member;
#define TEXT(member, ...) char member[SETTING_TEXT];
#include "common/config/settings.def"
};

/* The arena will hold the tenants' limits. */
void settings_init(struct settings *settings, struct arena *arena);
int settings_set(struct settings *settings, const char *key, const char *text, struct fault *fault);
/* Takes "key=value". */
int settings_assign(struct settings *settings, const char *assignment, struct fault *fault);
/* Call it once, after the last change. It works out the limits, and refuses contradictions. */
int settings_finish(struct settings *settings, struct fault *fault);

/* The limits of a tenant, which are the pool's unless it has its own. NULL gives the pool's. */
const struct limits *settings_limits(const struct settings *settings, const char *tenant);

/* A map of all settings but those of tenants. An unset limit is nil. */
struct value *settings_describe(struct arena *arena, const struct settings *settings);

bool settings_use_gvisor(const struct settings *settings);
