#include "ops/command/cli/named_texts.h"

#include <string.h>

struct value *named_texts_read(const struct command_line *line, const char *option,
                               const struct value *texts)
{
    struct value *map = value_count(texts) ? value_new(texts->arena, VALUE_MAP) : NULL;
    for (size_t i = 0; i < value_count(texts); i++) {
        const char *text = value_str(value_at(texts, i)), *sign = strchr(text, '=');
        if (*text && (!sign || sign == text))
            options_fail(line, "%s takes NAME=TEXT", option);
        if (sign)
            value_set_str(map, arena_copy(texts->arena, text, (size_t)(sign - text)), sign + 1);
    }
    return map;
}
