#include "ops/command/gateway/e2b/lines.h"

#include <string.h>
#include <utf8proc.h>

#include "common/base/json.h"
#include "ops/command/gateway/http/body_json.h"

enum { FIRST_ASTRAL = 0x10000, HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, LOW_BITS = 10 };

/* E2B's name for each media type. Others go into `extra`. */
static const struct known_form {
    const char *type, *name;
    bool is_json;
} known_forms[] = {
    {"text/plain", "text"},
    {"text/html", "html"},
    {"text/markdown", "markdown"},
    {"text/latex", "latex"},
    {"image/svg+xml", "svg"},
    {"image/png", "png"},
    {"image/jpeg", "jpeg"},
    {"application/pdf", "pdf"},
    {"application/javascript", "javascript"},
    {"application/json", "json", true},
    {"application/vnd.sandpool.columns+json", "data", true},
};

static void add_escaped(struct buffer *out, unsigned character)
{
    if (character >= FIRST_ASTRAL) {
        buffer_printf(out, "\\u%04x", HIGH_SURROGATE + ((character - FIRST_ASTRAL) >> LOW_BITS));
        character = LOW_SURROGATE + character % (1U << LOW_BITS);
    }
    buffer_printf(out, "\\u%04x", character);
}

/* In valid JSON, all that is not ASCII lies within a string, and every line end outside one. */
static void add_as_ascii(struct buffer *out, const char *json, size_t size)
{
    for (size_t at = 0; at < size;) {
        size_t start = at;
        while (at < size && (unsigned char)json[at] >= ' ' && (unsigned char)json[at] <= 0x7F)
            at++;
        buffer_add(out, json + start, at - start);
        if (at == size)
            return;
        utf8proc_int32_t character;
        at += (size_t)max_of(1, utf8proc_iterate((const utf8proc_uint8_t *)json + at,
                                                 (utf8proc_ssize_t)(size - at), &character));
        if (character >= ' ')
            add_escaped(out, (unsigned)character);
    }
}

/* Without its closing brace. */
static void add_open_map(struct buffer *out, const struct value *map)
{
    AUTO_BUFFER struct buffer json = {0};
    json_encode(&json, map);
    add_as_ascii(out, json.data, json.size - 1);
}

void lines_add(struct buffer *out, const struct value *message)
{
    add_open_map(out, message);
    buffer_add_text(out, "}\n");
}

static bool is_json(const struct value *text)
{
    AUTO_ARENA struct arena arena = {0};
    struct fault ignored;
    return value_str(text) && body_json_count(text->bytes, text->size, &ignored) >= 0 &&
           json_decode(&arena, text->bytes, text->size, &ignored);
}

/* E2B shows a string without the quotes of its repr. */
static struct value *unquote(struct arena *arena, struct value *text)
{
    const char *repr = value_str(text);
    if (!repr || text->size < 2 || (*repr != '\'' && *repr != '"') || repr[text->size - 1] != *repr)
        return text;
    return value_new_strn(arena, repr + 1, text->size - 2);
}

static const struct known_form *find_form(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(known_forms); i++)
        if (same(type, known_forms[i].type))
            return &known_forms[i];
    return NULL;
}

/* JSON is passed on as it was written, so that no number loses a digit. */
void lines_add_result(struct buffer *out, const struct value *forms, bool is_main)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer verbatim = {0};
    struct value *line = value_new(&arena, VALUE_MAP), *extra = value_new(&arena, VALUE_MAP);
    value_set_str(line, "type", "result");
    value_set_bool(line, "is_main_result", is_main);
    for (size_t i = 0; value_is(forms, VALUE_MAP) && i < forms->size; i++) {
        const struct known_form *form = find_form(value_key_at(forms, i));
        struct value *content = value_at(forms, i);
        if (!form || (form->is_json && !is_json(content))) {
            value_add_pair(extra, forms->items[2 * i], content);
        } else if (form->is_json) {
            buffer_printf(&verbatim, ",\"%s\":", form->name);
            add_as_ascii(&verbatim, content->bytes, content->size);
        } else {
            value_set(line, form->name,
                      same(form->name, "text") ? unquote(&arena, content) : content);
        }
    }
    value_set(line, "extra", extra->size ? extra : NULL);
    add_open_map(out, line);
    buffer_printf(out, "%s}\n", buffer_text(&verbatim));
}
