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
    bool per_tenant, optional; /* of a limit */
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

static bool is_isolation(const char *text)
{
    return same(text, "namespaces") || same(text, "gvisor");
}

static bool is_gvisor_platform(const char *text)
{
    return same(text, "auto") || same(text, "kvm") || same(text, "systrap");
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
    {key, VALUE_INT, .offset = AT(member), #initial, least, most},
#define POOL_LIMIT(member, ...) NUMBER(limits.member, "limits." #member, __VA_ARGS__)
#define LIMIT(member, initial, least, most, ...)                                                   \
    {"limits." #member,                                                                            \
     VALUE_INT,                                                                                    \
     .per_tenant = true,                                                                           \
     .offset = AT(limits.member),                                                                  \
     #initial,                                                                                     \
     least,                                                                                        \
     most},
#define OPTIONAL_LIMIT(member, if_unset, least, most, ...)                                         \
    {"limits." #member,                                                                            \
     VALUE_INT,                                                                                    \
     .per_tenant = true,                                                                           \
     .optional = true,                                                                             \
     AT(limits.member),                                                                            \
     "",                                                                                           \
     least,                                                                                        \
     most},
#define FLAG(member, key, initial, readers, description)                                           \
    {key, VALUE_BOOL, .offset = AT(member), #initial},
#define TEXT(member, key, initial, check, takes, readers, description)                             \
    {key, VALUE_STR, .offset = AT(member), initial, .accepts = (check), .expected = (takes)},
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
        if (row->optional && !*text)
            number = LIMIT_UNSET;
        else if (!parse_int(text, &number) || number < row->least || number > row->most)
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

void settings_init(struct settings *settings, struct arena *arena)
{
    struct fault unused;
    memset(settings, 0, sizeof *settings);
    settings->tenants.arena = arena;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        store(&table[i], (char *)settings + table[i].offset, table[i].initial, &unused);
}

static const char *last_word(const char *key)
{
    const char *dot = strrchr(key, '.');
    return dot ? dot + 1 : key;
}

static const struct setting *find(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (same(key, table[i].key))
            return &table[i];
    return NULL;
}

static const struct setting *find_alike(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (strcasecmp(last_word(key), last_word(table[i].key)) == 0)
            return &table[i];
    return NULL;
}

static int refuse_unknown(const char *key, struct fault *fault)
{
    const struct setting *alike = find_alike(key);
    bool of_tenant = strncasecmp(key, "tenant", strlen("tenant")) == 0 && strchr(key, '.');
    if (of_tenant && alike && !alike->per_tenant)
        return FAULT(fault, NULL, "%s cannot be set, because %s holds for the whole pool", key,
                     alike->key);
    if (of_tenant)
        return FAULT(fault, NULL, "unknown setting \"%s\"; a tenant's limit is written %sNAME.%s",
                     key, SETTINGS_TENANT, alike ? alike->key : "limits.KEY");
    if (alike)
        return FAULT(fault, NULL, "unknown setting \"%s\"; did you mean %s?", key, alike->key);
    return FAULT(fault, NULL, "unknown setting \"%s\"", key);
}

/* The tenant's name may hold dots, so it is the last two words that name the limit. */
static int set_for_tenant(struct settings *settings, const char *key, const char *text,
                          struct fault *fault)
{
    AUTO_FREE char *tenant = must_copy(key + strlen(SETTINGS_TENANT));
    char *end = memrchr(tenant, '.', (size_t)max_of(last_word(tenant) - tenant - 1, 0));
    const struct setting *row = end ? find(end + 1) : NULL;
    if (!row || !row->per_tenant)
        return refuse_unknown(key, fault);
    *end = '\0';
    if (!job_is_name(tenant))
        return FAULT(fault, NULL, "a tenant's name must be " JOB_NAME_RULE ", not \"%s\"", tenant);
    struct setting own = *row;
    own.key = key;
    int64_t number;
    if (store(&own, &number, text, fault) < 0)
        return -1;
    tenant_limits_note(&settings->tenants, tenant, row->offset - AT(limits), number);
    return 0;
}

int settings_set(struct settings *settings, const char *key, const char *text, struct fault *fault)
{
    if (starts_with(key, SETTINGS_TENANT))
        return set_for_tenant(settings, key, text, fault);
    const struct setting *row = find(key);
    return row ? store(row, (char *)settings + row->offset, text, fault)
               : refuse_unknown(key, fault);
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

int settings_finish(struct settings *settings, struct fault *fault)
{
    if (limits_check_ceilings(&settings->limits, "", fault) < 0 ||
        tenant_limits_resolve(&settings->tenants, &settings->limits, fault) < 0)
        return -1;
    limits_complete_ceilings(&settings->limits);
    settings->widest = settings->limits;
    tenant_limits_widen(&settings->tenants, &settings->widest);
    return 0;
}

const struct limits *settings_limits(const struct settings *settings, const char *tenant)
{
    const struct limits *own = tenant ? tenant_limits_find(&settings->tenants, tenant) : NULL;
    return own ? own : &settings->limits;
}

struct value *settings_describe(struct arena *arena, const struct settings *settings)
{
    struct value *map = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const char *key = table[i].key;
        const void *field = (const char *)settings + table[i].offset;
        if (table[i].optional && *(const int64_t *)field == LIMIT_UNSET)
            value_set_new(map, key, VALUE_NIL);
        else if (table[i].type == VALUE_INT)
            value_set_int(map, key, *(const int64_t *)field);
        else if (table[i].type == VALUE_BOOL)
            value_set_bool(map, key, *(const bool *)field);
        else
            value_set_str(map, key, field);
    }
    return map;
}

bool settings_use_gvisor(const struct settings *settings)
{
    return same(settings->isolation, "gvisor");
}
