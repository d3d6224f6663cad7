/* The settings of all three programs: one table of keys, defaults and ranges. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

enum { SETTING_TEXT = 1024 };

struct limits {
    int64_t timeout_ms, memory_mb, processes, output_chars;
    int64_t visible_files, visible_mb, output_files, file_mb, write_mb;
    int64_t workspace_mb, workspace_files, skills, skill_mb;
    int64_t job_mb, queued_jobs, tenant_queued_jobs, queued_mb, replies_mb, dead_letters;
};

struct settings {
    struct limits limits;
    int64_t lease_ms, max_attempts, attempt_grace_ms;
    int64_t retention_hours, sweep_interval_s, reply_ttl_s;
    int64_t clerks, first_uid, redis_memory_mb;
    bool delete_uploads_after_run, explain_actions, log_jobs;
    char prefix[SETTING_TEXT], timezone[SETTING_TEXT], image[SETTING_TEXT];
    char redis_url[SETTING_TEXT], redis_password_file[SETTING_TEXT];
    char redis_sentinel_password_file[SETTING_TEXT], redis_appendfsync[SETTING_TEXT];
};

void settings_init(struct settings *settings);
int settings_set(struct settings *settings, const char *key, const char *text, struct fault *fault);
/* Takes "key=value". */
int settings_assign(struct settings *settings, const char *assignment, struct fault *fault);
/* An INI file. A key under `[limits]` is the same as one that starts with `limits.`. */
int settings_load(struct settings *settings, const char *path, struct fault *fault);

/* A map of the settings whose keys start with `group` (such as "limits."), without that start. */
struct value *settings_describe(struct arena *arena, const struct settings *settings,
                                const char *group);
