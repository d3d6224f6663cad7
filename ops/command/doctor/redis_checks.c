/* These read INFO where they can, because hosted servers often forbid CONFIG. */
#include "ops/command/doctor/redis_checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/digest.h"
#include "common/redis/scripts.h"

static struct finding redis_failed(struct arena *arena, const char *reason)
{
    AUTO_FREE char *told = diagnosis_explain(reason);
    return (struct finding){VERDICT_FAILED, arena_text(arena, told), diagnosis_of(told)->remedy};
}

static struct finding unknown(const char *remedy)
{
    return (struct finding){VERDICT_WARNING, "unknown, as the server does not tell this user",
                            remedy};
}

static struct value *ask(const struct examination *examination, const struct command *command)
{
    return redis_call(examination->redis, command, examination->arena, &(struct fault){0});
}

/* Returns NULL if the server does not tell. */
static const char *config_value(const struct examination *examination, const char *name)
{
    struct command command = {.optional = true};
    COMMAND_ADD(&command, "CONFIG", "GET", name);
    return value_str(value_at(ask(examination, &command), 1));
}

/* Returns NULL if the server does not tell. `setting` is CONFIG's name for the same, or NULL. */
static const char *info_field(const struct examination *examination, const char *name,
                              const char *setting)
{
    const char *label = arena_printf(examination->arena, "\n%s:", name);
    const char *found = strstr(examination->redis_info, label);
    if (!found)
        return setting ? config_value(examination, setting) : NULL;
    found += strlen(label);
    return arena_copy(examination->arena, found, strcspn(found, "\r\n"));
}

static struct finding check_version(const struct examination *examination)
{
    const char *valkey = info_field(examination, "valkey_version", NULL);
    const char *version = info_field(examination, "redis_version", NULL);
    if (valkey)
        return (struct finding){VERDICT_OK, arena_printf(examination->arena, "Valkey %s", valkey)};
    if (!version)
        return unknown("make sure that it is Redis 7 or later");
    if (strtol(version, NULL, 10) >= OLDEST_REDIS)
        return (struct finding){VERDICT_OK, version};
    return (struct finding){VERDICT_FAILED, version, "upgrade to Redis 7 or later"};
}

/* Runs a script that finds nothing to change, since no scheduler or node has this name. */
static bool rehearse(const struct examination *examination, const char *part)
{
    char nobody[TOKEN_SIZE];
    digest_token(nobody);
    const char *script = same(part, "scheduler") ? "resign"
                         : same(part, "node")    ? "renew"
                                                 : "status";
    struct command command = {0};
    scripts_command(&command, script, examination->settings->prefix);
    COMMAND_ADD(&command, nobody, "0", "0");
    return ask(examination, &command);
}

/* A user must do for each daemon that it is meant for, or else at least for the dashboard. */
static struct finding judge_parts(const struct examination *examination, const struct value *parts)
{
    AUTO_BUFFER struct buffer served = {0};
    int64_t daemons = 0;
    for (size_t i = 0; i < value_count(parts); i++) {
        const struct value *part = value_at(parts, i);
        const char *name = value_str(value_at(part, 0)), *lack = value_str(value_at(part, 2));
        bool is_meant = value_int(value_at(part, 1), 0);
        if (*lack && is_meant)
            return redis_failed(examination->arena, lack);
        /* One user for both daemons is likely the dashboard's too, which comes last. */
        if (*lack && daemons > 1)
            return (struct finding){VERDICT_WARNING, lack, diagnosis_of(lack)->remedy};
        daemons += is_meant;
        if (*lack)
            continue;
        if (!rehearse(examination, name))
            return redis_failed(examination->arena, examination->redis_failure);
        buffer_printf(&served, "%s%s", served.size ? ", " : "", name);
    }
    if (!served.size)
        return redis_failed(examination->arena, value_str(value_at(value_at(parts, 0), 2)));
    return (struct finding){VERDICT_OK, arena_printf(examination->arena,
                                                     "they run, and this user will do for: %s",
                                                     buffer_text(&served))};
}

static struct finding check_scripts(const struct examination *examination)
{
    struct command ping = {.optional = true}, command = {0};
    /* An earlier check may have lost the connection, and scripts are loaded only on one that is up.
     */
    command_add(&ping, "PING");
    ask(examination, &ping);
    scripts_load(examination->redis);
    scripts_command(&command, "rights", examination->settings->prefix);
    const struct value *parts = ask(examination, &command);
    if (value_count(parts))
        return judge_parts(examination, parts);
    if (!parts)
        return redis_failed(examination->arena, examination->redis_failure);
    return (struct finding){VERDICT_WARNING, "they run, but the server cannot list a user's rights",
                            "compare the user's rights with ops/deploy/redis.acl"};
}

static struct finding check_policy(const struct examination *examination)
{
    const char *policy = info_field(examination, "maxmemory_policy", "maxmemory-policy");
    if (!policy)
        return unknown("make sure that `maxmemory-policy` is noeviction");
    if (same(policy, "noeviction"))
        return (struct finding){VERDICT_OK, policy};
    return (struct finding){VERDICT_FAILED,
                            arena_printf(examination->arena, "%s can drop waiting jobs", policy),
                            "set `maxmemory-policy noeviction` in redis.conf"};
}

static struct finding check_aof(const struct examination *examination)
{
    const char *enabled = info_field(examination, "aof_enabled", "appendonly");
    if (!enabled)
        return unknown("make sure that `appendonly` is yes");
    if (same(enabled, "1") || same(enabled, "yes"))
        return (struct finding){VERDICT_OK, "on"};
    return (struct finding){VERDICT_WARNING, "off, so a restart of Redis loses waiting jobs",
                            "run `CONFIG SET appendonly yes`, and set the same in redis.conf"};
}

static struct finding check_memory(const struct examination *examination)
{
    const char *bytes = info_field(examination, "maxmemory", "maxmemory");
    const char *human = info_field(examination, "maxmemory_human", NULL);
    if (!bytes)
        return unknown("keep limits.queued_mb and limits.replies_mb within 65 % of its memory");
    if (!same(bytes, "0"))
        return (struct finding){VERDICT_OK, human ? human : bytes};
    return (struct finding){VERDICT_WARNING, "no limit, so a flood of jobs can exhaust the machine",
                            "set `maxmemory 2gb` or the like in redis.conf"};
}

/* Reads a number of bytes, or the lower of the hard and soft limits of `normal` clients. */
static int64_t read_size_limit(const char *text)
{
    const char *normal = strstr(text, "normal ");
    char *rest;
    int64_t hard = strtoll(normal ? normal + strlen("normal ") : text, &rest, 10);
    int64_t soft = strtoll(rest, NULL, 10);
    return min_of(hard > 0 ? hard : INT64_MAX, soft > 0 ? soft : INT64_MAX);
}

static struct finding check_size_limits(const struct examination *examination)
{
    static const char *const names[] = {"proto-max-bulk-len", "client-query-buffer-limit",
                                        "client-output-buffer-limit"};
    struct arena *arena = examination->arena;
    /* A download may be as large as a job, and its result wraps it. */
    int64_t job_mb = examination->settings->widest.job_mb, needed_mb = job_mb + 1;
    AUTO_BUFFER struct buffer low = {0};
    AUTO_BUFFER struct buffer untold = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = config_value(examination, names[i]);
        if (!text)
            buffer_printf(&untold, "%s%s", untold.size ? ", " : "", names[i]);
        else if (read_size_limit(text) < needed_mb * MB)
            buffer_printf(&low, "%s%s is %.1f MB", low.size ? ", " : "", names[i],
                          (double)read_size_limit(text) / MB);
    }
    if (low.size)
        return (struct finding){
            VERDICT_WARNING,
            arena_printf(arena, "%s, but a job or a result may have %" PRId64 " MB",
                         buffer_text(&low), job_mb),
            arena_printf(arena, "allow %" PRId64 "mb or more in redis.conf, or lower limits.job_mb",
                         needed_mb)};
    if (untold.size)
        return unknown(arena_printf(arena, "make sure that these allow %" PRId64 " MB: %s",
                                    needed_mb, buffer_text(&untold)));
    return (struct finding){VERDICT_OK,
                            arena_printf(arena, "jobs and results of %" PRId64 " MB fit", job_mb)};
}

const struct check redis_checks[] = {
    {"redis-version", check_version},
    {"redis-policy", check_policy},
    {"redis-aof", check_aof},
    {"redis-memory", check_memory},
    {"redis-limits", check_size_limits},
    {"redis-scripts", check_scripts},
    {0},
};
