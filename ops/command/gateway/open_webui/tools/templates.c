#include "ops/command/gateway/open_webui/tools/templates.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

/* What stands between one pair of braces. */
struct template_place {
    const char *start, *end;
    bool is_condition;
    char *path, *chosen; /* `chosen` has names with spaces between them */
};

const struct value *templates_fact(const struct value *facts, const char *path)
{
    AUTO_FREE char *copy = must_copy(path);
    for (char *rest = copy; rest;)
        facts = value_get(facts, strsep(&rest, "."));
    return facts;
}

static bool find_place(struct arena *arena, const char *text, struct template_place *place)
{
    const char *open = strchr(text, '{'), *close = open ? strchr(open, '}') : NULL;
    if (!close)
        return false;
    *place = (struct template_place){open, close + 1, open[1] == '?'};
    const char *inside = open + 1 + place->is_condition;
    place->chosen = arena_copy(arena, inside, (size_t)(close - inside));
    place->path = strsep(&place->chosen, " ");
    return true;
}

static bool has_names(const struct value *fact)
{
    return value_is(fact, VALUE_MAP) || value_is(fact, VALUE_LIST);
}

static bool holds(const struct value *fact, bool is_condition)
{
    if (!fact)
        return false;
    if (is_condition)
        return !value_is(fact, VALUE_BOOL) || fact->flag;
    return value_is(fact, VALUE_INT) ||
           ((has_names(fact) || value_is(fact, VALUE_STR)) && fact->size > 0);
}

static bool is_known(struct arena *arena, const char *text, const struct value *facts)
{
    for (struct template_place place; find_place(arena, text, &place); text = place.end)
        if (!holds(templates_fact(facts, place.path), place.is_condition))
            return false;
    return true;
}

static const char *name_at(const struct value *fact, size_t index)
{
    const char *name =
        value_is(fact, VALUE_MAP) ? value_key_at(fact, index) : value_str(value_at(fact, index));
    return name ? name : "";
}

static struct value *choose_names(struct arena *arena, const struct value *fact, char *chosen)
{
    struct value *names = value_new(arena, VALUE_LIST);
    while (chosen) {
        const char *name = strsep(&chosen, " ");
        for (size_t i = 0; i < fact->size; i++)
            if (same(name, name_at(fact, i)))
                value_push_str(names, name);
    }
    if (!names->size)
        for (size_t i = 0; i < fact->size; i++)
            value_push_str(names, name_at(fact, i));
    return names;
}

static void add_names(struct buffer *out, const struct value *names, size_t present, size_t most)
{
    size_t shown = names->size < most ? names->size : most;
    for (size_t i = 0; i < shown; i++) {
        const char *before = i + 1 == present ? " and " : ", ";
        buffer_printf(out, "%s%s", i ? before : "", value_str(value_at(names, i)));
    }
    if (shown < present)
        buffer_printf(out, " and %zu more", present - shown);
}

static void add_grouped(struct buffer *out, int64_t number)
{
    if (number < 1000) {
        buffer_printf(out, "%" PRId64, number);
        return;
    }
    add_grouped(out, number / 1000);
    buffer_printf(out, ",%03d", (int)(number % 1000));
}

static void add_number(struct buffer *out, const char *path, int64_t number)
{
    bool is_time = same(strrchr(path, '_'), "_ms"), is_seconds = is_time && number % 1000 == 0;
    add_grouped(out, is_seconds ? number / 1000 : number);
    if (is_time)
        buffer_add_text(out, is_seconds ? " s" : " ms");
}

static void add_sentence(struct buffer *out, const char *text, const struct value *facts,
                         size_t most_names)
{
    AUTO_ARENA struct arena arena = {0};
    for (struct template_place place; find_place(&arena, text, &place); text = place.end) {
        buffer_add(out, text, (size_t)(place.start - text));
        const struct value *fact = templates_fact(facts, place.path);
        if (place.is_condition)
            continue;
        if (has_names(fact))
            add_names(out, choose_names(&arena, fact, place.chosen), fact->size, most_names);
        else if (value_is(fact, VALUE_INT))
            add_number(out, place.path, fact->number);
        else
            buffer_add_text(out, value_str(fact));
    }
    buffer_add_text(out, text);
}

static const char *first_known(const struct value *alternatives, const struct value *facts)
{
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < value_count(alternatives); i++)
        if (is_known(&arena, value_str(value_at(alternatives, i)), facts))
            return value_str(value_at(alternatives, i));
    return "";
}

static void join(struct buffer *out, const struct value *template, const struct value *facts,
                 size_t most_names)
{
    buffer_truncate(out, 0);
    for (size_t i = 0; i < value_count(template); i++) {
        AUTO_BUFFER struct buffer sentence = {0};
        add_sentence(&sentence, first_known(value_at(template, i), facts), facts, most_names);
        if (sentence.size)
            buffer_printf(out, "%s%s", out->size ? " " : "", sentence.data);
    }
}

char *templates_fill(struct arena *arena, const struct value *template, const struct value *facts,
                     size_t room)
{
    AUTO_BUFFER struct buffer text = {0};
    join(&text, template, facts, SIZE_MAX);
    for (size_t most = room / strlen("a, ");
         most > 0 && text_count(buffer_text(&text), text.size) > room; most--)
        join(&text, template, facts, most);
    return arena_text(arena, buffer_text(&text));
}
