#include "common/config/settings.h"

#include <ctype.h>
#include <fcntl.h>
#include <ini.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/base/encoding.h"
#include "common/base/io.h"
#include "common/protocol/job.h"
#include "image_path.h"

struct setting {
    const char *key;
    enum value_type type;
    size_t offset;
    const char *initial;
    int64_t least, most;           /* of a number */
    bool (*accepts)(const char *); /* of a text; NULL takes any */
    const char *expected;
};

static bool is_sync_policy(const char *text)
{
    return same(text, "always") || same(text, "everysec");
}

static bool is_zone_name(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("/_+-", *at))
            return false;
    return isalpha((unsigned char)*text);
}

#define AT(field) offsetof(struct settings, field)
#define NUMBER(key, field, initial, least, most)                                                   \
    {                                                                                              \
        key, VALUE_INT, AT(field), #initial, least, most, NULL, NULL                               \
    }
#define LIMIT(name, initial, least, most) NUMBER("limits." #name, limits.name, initial, least, most)
#define FLAG(key, field, initial)                                                                  \
    {                                                                                              \
        key, VALUE_BOOL, AT(field), #initial, 0, 0, NULL, NULL                                     \
    }
#define TEXT(key, field, initial, accepts, expected)                                               \
    {                                                                                              \
        key, VALUE_STR, AT(field), initial, 0, 0, accepts, expected                                \
    }

enum { MANY = 1000000000, MANY_MB = 1 << 24 };

static const struct setting table[] = {
    LIMIT(timeout_ms, 30000, 1, MANY),
    LIMIT(memory_mb, 512, 16, MANY_MB),
    LIMIT(processes, 128, 1, 1000000),
    LIMIT(output_chars, 8000, 1, 16000000),
    LIMIT(visible_files, 30, 1, 1000000),
    LIMIT(visible_mb, 50, 1, MANY_MB),
    LIMIT(output_files, 10, 1, 1000000),
    LIMIT(file_mb, 25, 1, MANY_MB),
    LIMIT(write_mb, 1, 1, MANY_MB),
    LIMIT(workspace_mb, 500, 1, MANY_MB),
    LIMIT(workspace_files, 2000, 1, 1000000),
    LIMIT(skills, 100, 1, 1000000),
    LIMIT(skill_mb, 5, 1, 4095),
    LIMIT(job_mb, 64, 1, 4095),
    LIMIT(queued_jobs, 100000, 1, MANY),
    LIMIT(tenant_queued_jobs, 10000, 1, MANY),
    LIMIT(queued_mb, 512, 1, MANY_MB),
    LIMIT(replies_mb, 256, 1, MANY_MB),
    LIMIT(dead_letters, 1000, 1, 1000000),
    NUMBER("lease_ms", lease_ms, 5000, 100, 3600000),
    NUMBER("max_attempts", max_attempts, 3, 1, 1000),
    NUMBER("attempt_grace_ms", attempt_grace_ms, 10000, 100, MANY),
    NUMBER("retention_hours", retention_hours, 720, 1, MANY),
    NUMBER("sweep_interval_s", sweep_interval_s, 600, 1, MANY),
    NUMBER("reply_ttl_s", reply_ttl_s, 3600, 1, MANY),
    NUMBER("clerks", clerks, 2, 1, 256),
    NUMBER("first_uid", first_uid, 70000, 1000, 2000000000),
    NUMBER("redis.memory_mb", redis_memory_mb, 2048, 8, MANY_MB),
    FLAG("uploads.delete_after_run", delete_uploads_after_run, false),
    FLAG("explain_actions", explain_actions, true),
    FLAG("log_jobs", log_jobs, true),
    TEXT("prefix", prefix, "sandpool", job_is_name, JOB_NAME_RULE),
    TEXT("timezone", timezone, "UTC", is_zone_name, "a name such as Europe/Vienna"),
    TEXT("image", image, SANDPOOL_IMAGE, NULL, NULL),
    TEXT("redis.url", redis_url, "", NULL, NULL),
    TEXT("redis.password_file", redis_password_file, "", NULL, NULL),
    TEXT("redis.sentinel_password_file", redis_sentinel_password_file, "", NULL, NULL),
    TEXT("redis.appendfsync", redis_appendfsync, "everysec", is_sync_policy, "always or everysec"),
};

static bool parse_flag(const char *text, bool *flag)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *flag = i % 2;
            return true;
        }
    }
    return false;
}

static int store(const struct setting *row, void *field, const char *text, struct fault *fault)
{
    int64_t number;
    switch (row->type) {
    case VALUE_INT:
        if (!parse_int(text, &number) || number < row->least || number > row->most)
            return FAULT(fault, NULL,
                         "%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
                         row->key, row->least, row->most, text);
        *(int64_t *)field = number;
        return 0;
    case VALUE_BOOL:
        if (!parse_flag(text, field))
            return FAULT(fault, NULL, "%s must be true or false, not \"%s\"", row->key, text);
        return 0;
    default:
        if (strlen(text) >= SETTING_TEXT)
            return FAULT(fault, NULL, "%s is longer than %d bytes", row->key, SETTING_TEXT - 1);
        if (row->accepts && !row->accepts(text))
            return FAULT(fault, NULL, "%s must be %s, not \"%s\"", row->key, row->expected, text);
        snprintf(field, SETTING_TEXT, "%s", text);
        return 0;
    }
}

void settings_init(struct settings *settings)
{
    struct fault unused;
    memset(settings, 0, sizeof *settings);
    for (size_t i = 0; i < COUNT_OF(table); i++)
        store(&table[i], (char *)settings + table[i].offset, table[i].initial, &unused);
}

static const char *last_word(const char *key)
{
    const char *dot = strrchr(key, '.');
    return dot ? dot + 1 : key;
}

int settings_set(struct settings *settings, const char *key, const char *text, struct fault *fault)
{
    const char *alike = NULL;
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (same(key, table[i].key))
            return store(&table[i], (char *)settings + table[i].offset, text, fault);
        if (strcasecmp(last_word(key), last_word(table[i].key)) == 0)
            alike = table[i].key;
    }
    if (alike)
        return FAULT(fault, NULL, "unknown setting \"%s\"; did you mean %s?", key, alike);
    return FAULT(fault, NULL, "unknown setting \"%s\"", key);
}

int settings_assign(struct settings *settings, const char *assignment, struct fault *fault)
{
    AUTO_FREE char *key = must_copy(assignment);
    char *equals = strchr(key, '=');
    if (!equals)
        return FAULT(fault, NULL, "a setting is written key=value, not \"%s\"", assignment);
    *equals = '\0';
    return settings_set(settings, key, equals + 1, fault);
}

struct reading {
    struct settings *settings;
    const char *rest;
    int line;
    int failed_line;
    struct fault fault;
};

/* Text pasted from a web page has these for spaces. */
#define NO_BREAK_SPACE "\xc2\xa0"

static const char *skip_blanks(const char *text)
{
    while (isblank((unsigned char)*text) || starts_with(text, NO_BREAK_SPACE))
        text += isblank((unsigned char)*text) ? 1 : 2;
    return text;
}

static char *trimmed_copy(const char *text)
{
    const char *start = skip_blanks(text), *end = start;
    while (*skip_blanks(end))
        end = skip_blanks(end) + 1;
    return must_format("%.*s", (int)(end - start), start);
}

static bool is_quote(char letter)
{
    return letter == '"' || letter == '\'';
}

/* A comment starts with # or ; at the start or after a blank, but not within a quoted value. */
static const char *find_comment(const char *start, const char *end)
{
    const char *value = start + strcspn(start, "=:\r\n");
    value = value < end ? skip_blanks(value + 1) : end;
    for (const char *at = start; at < end; at++) {
        const char *closing =
            at == value && is_quote(*at) ? memchr(at + 1, *at, (size_t)(end - at - 1)) : NULL;
        if (closing)
            at = closing;
        else if (strchr("#;", *at) && (at == start || isblank((unsigned char)at[-1])))
            return at;
    }
    return end;
}

/*
 * Hands inih one line, whatever its line end, without indentation (which inih would take for a
 * continuation) and without a comment (inih knows neither quotes nor a trailing `#`).
 */
static char *next_line(char *line, int room, void *context)
{
    struct reading *reading = context;
    if (!*reading->rest || reading->failed_line)
        return NULL;
    const char *start = skip_blanks(reading->rest);
    const char *end = start + strcspn(start, "\r\n");
    reading->rest = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
    reading->line++;
    int size = (int)(find_comment(start, end) - start);
    if (size > room - 3) {
        fault_format(&reading->fault, NULL, "the line is longer than %d bytes", room - 3);
        reading->failed_line = reading->line;
        return NULL;
    }
    snprintf(line, (size_t)room, "%.*s\n", size, start);
    return line;
}

static int set_unquoted(struct settings *settings, const char *key, char *text, struct fault *fault)
{
    if (!is_quote(text[0]))
        return settings_set(settings, key, text, fault);
    size_t size = strlen(text);
    if (size < 2 || text[size - 1] != text[0])
        return FAULT(fault, NULL, "%s lacks its closing quote", key);
    text[size - 1] = '\0';
    return settings_set(settings, key, text + 1, fault);
}

static int take_pair(void *context, const char *section, const char *name, const char *text)
{
    struct reading *reading = context;
    AUTO_FREE char *group = trimmed_copy(section);
    AUTO_FREE char *word = trimmed_copy(name);
    AUTO_FREE char *value = trimmed_copy(text);
    AUTO_FREE char *key = must_format("%s%s%s", group, *group ? "." : "", word);
    if (set_unquoted(reading->settings, key, value, &reading->fault) < 0)
        reading->failed_line = reading->line;
    return 1;
}

int settings_load(struct settings *settings, const char *path, struct fault *fault)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer text = {0};
    if (io_read_file(AT_FDCWD, path, &bytes, MB) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read the settings file %s", path);
    if (!encoding_decode(&text, buffer_text(&bytes), bytes.size))
        return FAULT(fault, NULL, "the settings file %s is not text", path);
    struct reading reading = {.settings = settings, .rest = buffer_text(&text)};
    ini_allow_inline_comments = false;
    ini_max_line = 2 * SETTING_TEXT;
    int malformed = ini_parse_stream(next_line, &reading, take_pair, &reading);
    if (malformed)
        return FAULT(fault, NULL, "%s:%d: expected key = value or [section]", path, malformed);
    if (reading.failed_line)
        return FAULT(fault, NULL, "%s:%d: %s", path, reading.failed_line, reading.fault.message);
    return 0;
}

struct value *settings_describe(struct arena *arena, const struct settings *settings,
                                const char *group)
{
    struct value *map = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (!starts_with(table[i].key, group))
            continue;
        const char *key = table[i].key + strlen(group);
        const void *field = (const char *)settings + table[i].offset;
        if (table[i].type == VALUE_INT)
            value_set_int(map, key, *(const int64_t *)field);
        else if (table[i].type == VALUE_BOOL)
            value_set_bool(map, key, *(const bool *)field);
        else
            value_set_str(map, key, field);
    }
    return map;
}
