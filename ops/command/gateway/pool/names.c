#include "ops/command/gateway/pool/names.h"

#include <string.h>

#include "common/protocol/job.h"

/* A hashed tenant is longer than any plain one, and neither has a colon, so no two prefixes meet.
 */
enum { MOST_PLAIN_TENANT = 31, HASH_DIGITS = 32 };

struct name_scope {
    struct arena *arena;
    const char *tenant;
    struct fault *fault;
};

static const char *hash_of(struct arena *arena, const char *text)
{
    char digest[DIGEST_SIZE];
    digest_bytes(text, strlen(text), digest);
    return arena_copy(arena, digest, HASH_DIGITS);
}

static const char *prefix_of(struct arena *arena, const char *tenant)
{
    bool is_plain = strlen(tenant) <= MOST_PLAIN_TENANT && !strchr(tenant, ':');
    return arena_printf(arena, "%s:", is_plain ? tenant : hash_of(arena, tenant));
}

const char *names_conversation(struct arena *arena, const char *tenant, const char *name,
                               struct fault *fault)
{
    if (!name || !job_is_name(name)) {
        fault_format(fault, "invalid_job", "a conversation's name must be " JOB_NAME_RULE);
        return NULL;
    }
    const char *whole = arena_printf(arena, "%s%s", prefix_of(arena, tenant), name);
    if (strlen(whole) < JOB_NAME_SIZE)
        return whole;
    return arena_printf(arena, "%.*s%s", JOB_NAME_SIZE - 1 - HASH_DIGITS, whole,
                        hash_of(arena, name));
}

static struct value *copy_map(struct arena *arena, const struct value *map)
{
    struct value *copy = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i < map->size; i++)
        value_add_pair(copy, map->items[i * 2], value_at(map, i));
    return copy;
}

static int confine_name(const struct name_scope *scope, struct value *map, const char *key)
{
    if (!value_get(map, key))
        return 0;
    const struct value *given = value_get(map, key);
    const char *name = value_str(given);
    name = names_conversation(scope->arena, scope->tenant,
                              name && strlen(name) == given->size ? name : NULL, scope->fault);
    value_set_str(map, key, name);
    return name ? 0 : -1;
}

static struct value *confine_record(const struct name_scope *scope, struct value *record,
                                    const struct field *fields);

static struct value *confine_list(const struct name_scope *scope, const struct value *list,
                                  const struct field *fields)
{
    struct value *copy = value_new(scope->arena, VALUE_LIST);
    for (size_t i = 0; i < list->size; i++) {
        struct value *item = confine_record(scope, value_at(list, i), fields);
        if (!item)
            return NULL;
        value_push(copy, item);
    }
    return copy;
}

/* In a job and in its records, a field called `conversation` names one. Wrong types are left to the
 * pool. */
static struct value *confine_record(const struct name_scope *scope, struct value *record,
                                    const struct field *fields)
{
    if (value_is(record, VALUE_LIST))
        return confine_list(scope, record, fields);
    if (!value_is(record, VALUE_MAP))
        return record;
    struct value *copy = copy_map(scope->arena, record);
    for (const struct field *field = fields; field && field->name; field++) {
        struct value *inner = field->members ? value_get(copy, field->name) : NULL;
        if (inner && !value_set(copy, field->name, confine_record(scope, inner, field->members)))
            return NULL;
    }
    return confine_name(scope, copy, "conversation") < 0 ? NULL : copy;
}

struct value *names_confine_job(struct arena *arena, const char *tenant, const struct value *job,
                                struct fault *fault)
{
    const struct name_scope scope = {arena, tenant, fault};
    const char *name = value_get_str(job, "op");
    const struct operation *op = name ? operations_find(name) : NULL;
    if (!tenant || !op) {
        fault_format(fault, "invalid_job", "a job needs a tenant and a known op");
        return NULL;
    }
    struct value *confined = confine_record(&scope, (struct value *)job, op->fields);
    if (!confined)
        return NULL;
    value_set_str(confined, "tenant", tenant);
    value_remove(confined, "reply_to");
    value_remove(confined, "all_tenants");
    if (!same(op->name, "conversations"))
        return confined;
    if (confine_name(&scope, confined, "after") < 0)
        return NULL;
    if (!value_get(confined, "after"))
        value_set_str(confined, "after", prefix_of(arena, tenant));
    return confined;
}

static bool restore_name(struct value *map, const char *prefix)
{
    const char *name = value_get_str(map, "conversation");
    bool is_own = name && starts_with(name, prefix);
    if (is_own)
        value_set_str(map, "conversation", name + strlen(prefix));
    return is_own;
}

/* The page starts at the prefix. Past it come conversations that Redis clients made for the tenant.
 */
static void restore_page(struct value *result, struct value *page, const char *prefix)
{
    size_t own = 0;
    while (own < page->size && restore_name(value_at(page, own), prefix))
        own++;
    if (own < page->size)
        value_set_bool(result, "more", false);
    page->size = own;
}

static void restore_message(struct value *error, const char *prefix)
{
    static const char lead[] = "from the conversation ";
    const char *message = value_get_str(error, "message");
    const char *name = message ? strstr(message, lead) : NULL;
    if (!name || !starts_with(name + strlen(lead), prefix))
        return;
    name += strlen(lead);
    value_set_str(error, "message",
                  arena_printf(error->arena, "%.*s%s", (int)(name - message), message,
                               name + strlen(prefix)));
}

void names_restore_result(const char *tenant, struct value *result)
{
    const char *prefix = prefix_of(result->arena, tenant);
    restore_message(value_get(result, "error"), prefix);
    struct value *page = value_get(result, "conversations");
    if (value_is(page, VALUE_LIST))
        restore_page(result, page, prefix);
    const struct value *history = value_get(result, "history");
    for (size_t i = 0; i < value_count(history); i++) {
        const struct value *files = value_get(value_get(value_at(history, i), "job"), "files");
        for (size_t j = 0; j < value_count(files); j++)
            restore_name(value_at(files, j), prefix);
    }
}
