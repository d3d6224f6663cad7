#include "common/config/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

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

#define AT(member) offsetof(struct settings, member)

static const struct setting table[] = {
#define NUMBER(member, key, initial, least, most, readers, description)                            \
    {key, VALUE_INT, AT(member), #initial, least, most},
#define LIMIT(member, ...) NUMBER(limits.member, "limits." #member, __VA_ARGS__)
#define FLAG(member, key, initial, readers, description) {key, VALUE_BOOL, AT(member), #initial},
#define TEXT(member, key, initial, check, takes, readers, description)                             \
    {key, VALUE_STR, AT(member), initial, .accepts = (check), .expected = (takes)},
#include "common/config/settings.def"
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
