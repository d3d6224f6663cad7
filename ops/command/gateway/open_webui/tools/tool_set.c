#include "ops/command/gateway/open_webui/tools/tool_set.h"

#include <string.h>

#include "common/base/assets.h"
#include "common/base/json.h"
#include "ops/command/gateway/open_webui/tools/templates.h"

/* Open WebUI adds a sentence on the working directory to a description. */
enum { ADDED_CHARACTERS = 50 };

extern const struct asset open_webui_tool_assets[];

static struct value *parse(struct arena *arena, const char *text)
{
    struct fault fault;
    return json_decode(arena, text, strlen(text), &fault);
}

static const char *replace_all(struct arena *arena, const char *text, const char *old,
                               const char *new)
{
    AUTO_BUFFER struct buffer out = {0};
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        buffer_printf(&out, "%.*s%s", (int)(found - text), text, new);
    buffer_add_text(&out, text);
    return arena_text(arena, out.data);
}

/* Open WebUI shows no line while a tool runs, so the model is spared writing `explain`. */
static void adapt_arguments(struct value *tool, const struct value *new_names)
{
    struct value *schema = value_get(tool, "input_schema");
    struct value *properties = value_get(schema, "properties");
    value_remove(properties, "explain");
    for (size_t i = 0; i < value_count(new_names); i++) {
        const char *old = value_key_at(new_names, i), *new = value_str(value_at(new_names, i));
        value_set(properties, new, value_get(properties, old));
        value_remove(properties, old);
        value_set_str(value_get(tool, "rename"), new, old);
    }
    const struct value *before = value_get(schema, "required");
    struct value *required = value_set_new(schema, "required", VALUE_LIST);
    for (size_t i = 0; i < value_count(before); i++) {
        const char *name = value_str(value_at(before, i)), *new = value_get_str(new_names, name);
        if (!same(name, "explain"))
            value_push_str(required, new ? new : name);
    }
}

/* tools.json as adapted, with each tool's `route`, and with the `adaptation` itself. */
static struct value *load_page(struct arena *arena)
{
    struct value *adaptation =
        parse(arena, assets_find(open_webui_tool_assets, "adaptation.json")->data);
    const struct value *rewording = value_get(adaptation, "rewording");
    const char *text = assets_find(open_webui_tool_assets, "tools.json")->data;
    for (size_t i = 0; i < value_count(rewording); i++)
        text =
            replace_all(arena, text, value_key_at(rewording, i), value_str(value_at(rewording, i)));
    struct value *page = parse(arena, text), *tools = value_get(page, "tools");
    for (size_t i = 0; i < value_count(tools); i++) {
        struct value *tool = value_at(tools, i);
        const char *name = value_get_str(tool, "name");
        const char *route = value_get_str(value_get(adaptation, "routes"), name);
        value_set_str(tool, "route", route ? route : arena_printf(arena, "/tools/%s", name));
        adapt_arguments(tool, value_get(value_get(adaptation, "arguments"), name));
    }
    value_set(page, "adaptation", adaptation);
    return page;
}

static const struct value *shared_page(void)
{
    static struct arena arena;
    static const struct value *page;
    if (!page)
        page = load_page(&arena);
    return page;
}

static struct value *find_tool(const struct value *page, const char *key, const char *wanted)
{
    const struct value *tools = value_get(page, "tools");
    for (size_t i = 0; i < value_count(tools); i++)
        if (same(value_get_str(value_at(tools, i), key), wanted))
            return value_at(tools, i);
    return NULL;
}

const struct value *tool_set_find(const char *route)
{
    return find_tool(shared_page(), "route", route);
}

static struct value *properties_of(const struct value *tool)
{
    return value_get(value_get(tool, "input_schema"), "properties");
}

static void apply_template(struct arena *arena, struct value *page, const struct value *row,
                           const struct value *facts)
{
    struct value *target = find_tool(page, "name", value_get_str(row, "tool"));
    if (value_get(row, "argument"))
        target = value_get(properties_of(target), value_get_str(row, "argument"));
    if (value_get(row, "description")) {
        size_t room = (size_t)value_get_int(page, "most_characters", 0) - ADDED_CHARACTERS;
        value_set_str(target, "description",
                      templates_fill(arena, value_get(row, "description"), facts, room));
        return;
    }
    const struct value *choices = templates_fact(facts, value_get_str(row, "enum_from"));
    if (!value_count(choices))
        return;
    struct value *names = value_set_new(target, "enum", VALUE_LIST);
    for (size_t i = 0; i < choices->size; i++)
        value_push_str(names, value_is(choices, VALUE_MAP) ? value_key_at(choices, i)
                                                           : value_str(value_at(choices, i)));
}

/* A limit is offered only where a job can raise it. */
static void offer_limits(struct arena *arena, struct value *tool, const struct value *facts)
{
    const struct value *offered = value_get(tool, "limits"), *limits = value_get(facts, "limits");
    for (size_t i = 0; i < value_count(offered); i++) {
        const char *name = value_key_at(offered, i);
        int64_t most = value_get_int(limits, arena_printf(arena, "max_%s", name), 0);
        if (most <= value_get_int(limits, name, INT64_MAX))
            continue;
        struct value *argument = value_set_new(properties_of(tool), name, VALUE_MAP);
        value_set_str(argument, "type", "integer");
        value_set_str(argument, "description",
                      templates_fill(arena, value_at(offered, i), facts, SIZE_MAX));
    }
}

static struct value *add_map(struct value *map, const char *key)
{
    return value_set_new(map, key, VALUE_MAP);
}

static void add_path(struct value *paths, const struct value *tool)
{
    struct value *operation = add_map(add_map(paths, value_get_str(tool, "route")), "post");
    value_set(operation, "operationId", value_get(tool, "name"));
    value_set(operation, "description", value_get(tool, "description"));
    struct value *content = add_map(add_map(operation, "requestBody"), "content");
    value_set(add_map(content, "application/json"), "schema", value_get(tool, "input_schema"));
    value_set_str(add_map(add_map(operation, "responses"), "200"), "description", "The outcome.");
}

struct value *tool_set_document(struct arena *arena, const struct value *facts)
{
    struct value *page = load_page(arena), *document = value_new(arena, VALUE_MAP);
    const struct value *rows = value_get(page, "templates"), *tools = value_get(page, "tools");
    for (size_t i = 0; i < value_count(rows); i++)
        apply_template(arena, page, value_at(rows, i), facts);
    value_set_str(document, "openapi", "3.1.0");
    struct value *info = add_map(document, "info"), *paths = add_map(document, "paths");
    value_set_str(info, "title", "sandpool");
    value_set_str(info, "version", SANDPOOL_VERSION);
    for (size_t i = 0; i < value_count(tools); i++) {
        offer_limits(arena, value_at(tools, i), facts);
        add_path(paths, value_at(tools, i));
    }
    value_merge(paths, value_get(value_get(page, "adaptation"), "paths"));
    return document;
}

char *tool_set_prompt(struct arena *arena, const struct value *facts)
{
    const struct value *general = value_get(shared_page(), "system_prompt");
    const struct value *own = templates_fact(shared_page(), "adaptation.system_prompt");
    return arena_printf(arena, "%s\n\n%s", templates_fill(arena, general, facts, SIZE_MAX),
                        templates_fill(arena, own, facts, SIZE_MAX));
}
