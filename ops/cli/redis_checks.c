/* These read INFO, because hosted servers often forbid CONFIG. */
#include <stdlib.h>
#include <string.h>

#include "ops/cli/checks.h"

static const char *info_field(const struct examination *examination, const char *name)
{
    const char *label = arena_printf(examination->arena, "\n%s:", name);
    const char *found = strstr(examination->redis_info, label);
    if (!found)
        return "unknown";
    found += strlen(label);
    return arena_copy(examination->arena, found, strcspn(found, "\r\n"));
}

static struct finding check_version(const struct examination *examination)
{
    const char *version = info_field(examination, "redis_version");
    if (strtol(version, NULL, 10) >= OLDEST_REDIS)
        return (struct finding){VERDICT_OK, version};
    return (struct finding){VERDICT_FAILED, version, "upgrade to Redis 7 or later"};
}

static struct finding check_policy(const struct examination *examination)
{
    const char *policy = info_field(examination, "maxmemory_policy");
    if (same(policy, "noeviction"))
        return (struct finding){VERDICT_OK, policy};
    return (struct finding){VERDICT_FAILED,
                            arena_printf(examination->arena, "%s can drop waiting jobs", policy),
                            "set `maxmemory-policy noeviction` in redis.conf"};
}

static struct finding check_aof(const struct examination *examination)
{
    if (same(info_field(examination, "aof_enabled"), "1"))
        return (struct finding){VERDICT_OK, "on"};
    return (struct finding){VERDICT_WARNING, "off, so a restart of Redis loses waiting jobs",
                            "run `CONFIG SET appendonly yes`, and set the same in redis.conf"};
}

static struct finding check_memory(const struct examination *examination)
{
    if (!same(info_field(examination, "maxmemory"), "0"))
        return (struct finding){VERDICT_OK, info_field(examination, "maxmemory_human")};
    return (struct finding){VERDICT_WARNING, "no limit, so a flood of jobs can exhaust the machine",
                            "set `maxmemory 2gb` or the like in redis.conf"};
}

const struct check redis_checks[] = {
    {"redis-version", check_version},
    {"redis-policy", check_policy},
    {"redis-aof", check_aof},
    {"redis-memory", check_memory},
    {0},
};
