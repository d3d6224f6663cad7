#include "ops/command/gateway/open_webui/tools/arguments.h"
#include "ops/command/gateway/http/body_json.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "ops/command/gateway/open_webui/tools/fences.h"

enum { LONGEST_NAME = 40, LONGEST_LIST_IN_TEXT = 256 * KB };

/* Some models fill in every argument. White space is something only as a program's input. */
static bool is_empty(const char *name, const struct value *value)
{
    if (value_is(value, VALUE_STR) && !same(name, "stdin"))
        return strspn(value->bytes, " \t\r\n") == value->size;
    bool has_size = value_is(value, VALUE_STR) || value_is(value, VALUE_LIST);
    return !value || value_is(value, VALUE_NIL) || (has_size && !value->size);
}

static struct value *as_string(struct arena *arena, const char *name, struct value *value)
{
    return value_is(value, VALUE_STR) ? value : NULL;
}

static struct value *as_integer(struct arena *arena, const char *name, struct value *value)
{
    int64_t number;
    if (value_is(value, VALUE_FLOAT) && fabs(value->real) < 1e15 &&
        value->real == floor(value->real))
        return value_new_int(arena, (int64_t)value->real);
    if (value_is(value, VALUE_STR) && parse_int(value->bytes, &number))
        return value_new_int(arena, number);
    return value_is(value, VALUE_INT) ? value : NULL;
}

static struct value *as_boolean(struct arena *arena, const char *name, struct value *value)
{
    if (!value_is(value, VALUE_STR))
        return value_is(value, VALUE_BOOL) ? value : NULL;
    bool is_true = !strcasecmp(value->bytes, "true");
    return is_true || !strcasecmp(value->bytes, "false") ? value_new_bool(arena, is_true) : NULL;
}

static struct value *as_word(struct arena *arena, struct value *item)
{
    if (!value_is(item, VALUE_INT) && !value_is(item, VALUE_FLOAT))
        return value_is(item, VALUE_STR) ? item : NULL;
    struct value *whole = as_integer(arena, NULL, item);
    AUTO_BUFFER struct buffer text = {0};
    json_encode(&text, whole ? whole : item);
    return value_new_str(arena, text.data);
}

static struct value *as_list(struct arena *arena, const char *name, struct value *value)
{
    struct value *words = value_new(arena, VALUE_LIST);
    if (value_is(value, VALUE_STR)) {
        struct fault ignored;
        bool may_be_json = value->bytes[0] == '[' && value->size <= LONGEST_LIST_IN_TEXT &&
                           body_json_count(value->bytes, value->size, &ignored) >= 0;
        struct value *parsed =
            may_be_json ? json_decode(arena, value->bytes, value->size, &ignored) : NULL;
        if (parsed)
            return as_list(arena, name, parsed);
        value_push(words, value);
        /* A command line in one string could be split in several ways. */
        return same(name, "args") && strchr(value->bytes, ' ') ? NULL : words;
    }
    if (!value_is(value, VALUE_LIST))
        return NULL;
    for (size_t i = 0; i < value->size; i++) {
        struct value *word = as_word(arena, value_at(value, i));
        if (!word)
            return NULL;
        value_push(words, word);
    }
    return words;
}

static const struct {
    const char *name, *expected;
    struct value *(*read)(struct arena *arena, const char *name, struct value *value);
} types[] = {
    {"string", "a string", as_string},
    {"integer", "a whole number, such as 2", as_integer},
    {"boolean", "true or false", as_boolean},
    {"array", "a list of strings, such as [\"a\", \"b\"]", as_list},
};

/* The value as the type that the schema asks for, if it can mean only one thing. */
static struct value *typed(struct arena *arena, const char *name, const char *type,
                           struct value *value, struct fault *fault)
{
    size_t i = COUNT_OF(types) - 1;
    while (i > 0 && !same(types[i].name, type))
        i--;
    struct value *read = types[i].read(arena, name, value);
    if (!read)
        fault_format(fault, "invalid_job", "%s must be %s.", name, types[i].expected);
    return read;
}

/* A forgotten language is not worth another turn of the model. */
static bool is_required(const struct value *schema, const char *name)
{
    const struct value *required = value_get(schema, "required");
    for (size_t i = 0; i < value_count(required); i++)
        if (same(value_str(value_at(required, i)), name))
            return !same(name, "language");
    return false;
}

static int check_names(const struct value *tool, const struct value *given, struct fault *fault)
{
    const struct value *known = value_get(value_get(tool, "input_schema"), "properties");
    for (size_t i = 0; i < value_count(given); i++) {
        const char *name = value_key_at(given, i);
        if (value_get(known, name) || value_get(value_get(tool, "limits"), name) ||
            is_empty(name, value_at(given, i)))
            continue;
        fault_format(fault, "invalid_job", "%s has no argument %.*s. It takes: %s",
                     value_get_str(tool, "name"),
                     (int)text_prefix(name, strlen(name), LONGEST_NAME), name,
                     value_count(known) ? value_key_at(known, 0) : "none");
        for (size_t k = 1; k < value_count(known); k++) {
            fault_append(fault, ", ");
            fault_append(fault, value_key_at(known, k));
        }
        return -1;
    }
    return 0;
}

static int add_arguments(struct arena *arena, struct value *fields, const struct value *tool,
                         const struct value *given, struct fault *fault)
{
    const struct value *schema = value_get(tool, "input_schema");
    const struct value *properties = value_get(schema, "properties");
    for (size_t i = 0; i < value_count(properties); i++) {
        const char *name = value_key_at(properties, i);
        struct value *value = value_get(given, name);
        if (!is_required(schema, name) && is_empty(name, value))
            continue;
        if (!value)
            return FAULT(fault, "invalid_job", "%s needs the argument %s.",
                         value_get_str(tool, "name"), name);
        value = typed(arena, name, value_get_str(value_at(properties, i), "type"), value, fault);
        if (!value)
            return -1;
        const char *field = value_get_str(value_get(tool, "rename"), name);
        value_set(fields, field ? field : name, value);
    }
    return 0;
}

/* A model that must fill in every argument sends 0 or -1 for a limit that it does not want. */
static int add_limits(struct arena *arena, struct value *fields, const struct value *offered,
                      const struct value *given, struct fault *fault)
{
    struct value *limits = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i < value_count(offered); i++) {
        const char *name = value_key_at(offered, i);
        if (is_empty(name, value_get(given, name)))
            continue;
        struct value *asked = typed(arena, name, "integer", value_get(given, name), fault);
        if (!asked)
            return -1;
        if (asked->number != 0 && asked->number != -1)
            value_set(limits, name, asked);
    }
    if (limits->size)
        value_set(fields, "limits", limits);
    return 0;
}

/* Takes a run's code out of its fence, and settles its language. */
static int settle_program(struct arena *arena, struct value *fields, struct fault *fault)
{
    const struct value *code = value_get(fields, "code");
    const char *language = NULL;
    if (code && strlen(code->bytes) == code->size) {
        const char *program = fences_remove(arena, code->bytes, &language, fault);
        if (!program)
            return -1;
        if (program != code->bytes && !*program)
            return FAULT(fault, "invalid_job", "The Markdown fence holds no code.");
        value_set_str(fields, "code", program);
    }
    if (!language && !value_get(fields, "path"))
        language = "python";
    if (!value_get(fields, "language"))
        value_set_str(fields, "language", language);
    return 0;
}

struct value *arguments_to_fields(struct arena *arena, const struct value *tool,
                                  const struct value *given, struct fault *fault)
{
    struct value *fields = value_new(arena, VALUE_MAP);
    bool is_run = same(value_get_str(tool, "op"), "run");
    if (check_names(tool, given, fault) < 0 ||
        add_arguments(arena, fields, tool, given, fault) < 0 ||
        add_limits(arena, fields, value_get(tool, "limits"), given, fault) < 0 ||
        (is_run && settle_program(arena, fields, fault) < 0))
        return NULL;
    value_merge(fields, value_get(tool, "fixed"));
    return fields;
}
