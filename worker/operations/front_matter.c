#include "worker/operations/front_matter.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/base/json.h"

#define BOM "\xef\xbb\xbf"

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static bool is_fence(const char *line)
{
    return starts_with(line, "---") && strchr("\n", line[3 + strspn(line + 3, " \t\r")]);
}

/* Whether YAML reads it as that same string without quotes. */
static bool is_plain(const char *text)
{
    static const char *const keywords[] = {"true", "false", "null", "yes", "no", "on", "off"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strcasecmp(text, keywords[i]) == 0)
            return false;
    for (const char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at) || (*at == ':' && strchr(" ", at[1])) ||
            (*at == ' ' && strchr("#", at[1])))
            return false;
    return isalpha((unsigned char)*text);
}

static void add_key(struct buffer *out, const char *key, const char *text)
{
    AUTO_ARENA struct arena arena = {0};
    buffer_printf(out, "%s: ", key);
    if (is_plain(text))
        buffer_add_text(out, text);
    else
        json_encode(out, value_new_str(&arena, text));
    buffer_add_text(out, "\n");
}

/* Appends the other keys of the text's own block, and returns what follows that block. */
static const char *carry_over(struct buffer *out, const char *text)
{
    const char *end = next_line(text);
    while (*end && !is_fence(end))
        end = next_line(end);
    if (!is_fence(text) || !*end)
        return NULL;
    bool replaced = false;
    for (const char *line = next_line(text); line < end; line = next_line(line)) {
        if (!isspace((unsigned char)*line))
            replaced = starts_with(line, "name:") || starts_with(line, "description:");
        if (!replaced)
            buffer_add(out, line, (size_t)(next_line(line) - line));
    }
    return next_line(end);
}

void front_matter_write(struct buffer *out, const char *name, const char *description,
                        const char *text)
{
    text += starts_with(text, BOM) ? strlen(BOM) : 0;
    buffer_add_text(out, "---\n");
    add_key(out, "name", name);
    add_key(out, "description", description);
    const char *body = carry_over(out, text);
    buffer_add_text(out, body ? "---\n" : "---\n\n");
    buffer_add_text(out, body ? body : text);
}
