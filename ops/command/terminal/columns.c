#include "ops/command/terminal/columns.h"

#include <string.h>

#include "common/base/text.h"

enum { GAP = 2 };

void columns_add(struct columns *columns, const char *text, size_t size)
{
    size_t start = columns->text.size,
           *widest = &columns->widths[columns->cells++ % columns->count];
    text_escape(&columns->text, text, size, "");
    size_t width = text_count(buffer_text(&columns->text) + start, columns->text.size - start);
    if (width > *widest)
        *widest = width;
    buffer_add(&columns->text, "", 1);
}

void columns_write(const struct columns *columns, struct buffer *out)
{
    const char *cell = columns->text.data;
    for (size_t i = 0; i < columns->cells; i++) {
        size_t column = i % columns->count, size = strlen(cell);
        buffer_add(out, cell, size);
        if (column + 1 == columns->count)
            buffer_add_text(out, "\n");
        else
            buffer_printf(out, "%*s", (int)(columns->widths[column] - text_count(cell, size)) + GAP,
                          "");
        cell += size + 1;
    }
}

void columns_free(struct columns *columns)
{
    buffer_free(&columns->text);
}
