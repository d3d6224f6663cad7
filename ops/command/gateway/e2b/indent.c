#include "ops/command/gateway/e2b/indent.h"

#include <string.h>

static const char *next_line(const char *line, const char *end)
{
    const char *stop = memchr(line, '\n', (size_t)(end - line));
    return stop ? stop + 1 : end;
}

struct value *indent_remove(struct arena *arena, struct value *code)
{
    const char *first = code->bytes, *end = first + code->size;
    while (first < end && strchr("#\r\n", first[strspn(first, " \t")]))
        first = next_line(first, end);
    size_t width = strspn(first, " \t");
    if (!width)
        return code;
    AUTO_BUFFER struct buffer text = {0};
    for (const char *line = code->bytes; line < end; line = next_line(line, end)) {
        const char *start = strncmp(line, first, width) == 0 ? line + width : line;
        buffer_add(&text, start, (size_t)(next_line(line, end) - start));
    }
    return value_new_strn(arena, buffer_text(&text), text.size);
}
