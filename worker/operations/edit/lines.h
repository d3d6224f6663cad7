/* Lines as editors count them: each ends in CRLF, LF or a lone CR, and the last may lack an end. */
#pragma once

#include "common/base/buffer.h"

/* Borrowed UTF-8. `data` is never NULL. */
struct span {
    const char *data;
    size_t size;
};

static inline struct span span_of(const struct buffer *buffer)
{
    return (struct span){buffer_text(buffer), buffer->size};
}

/* The size of the line end at an offset within the text: 0, 1 or 2. */
static inline size_t lines_end_size(struct span text, size_t at)
{
    if (text.data[at] != '\r')
        return text.data[at] == '\n';
    return at + 1 < text.size && text.data[at + 1] == '\n' ? 2 : 1;
}

/* The offset `count` lines after `at`, or the text's size if there are fewer. */
size_t lines_skip(struct span text, size_t at, size_t count);
size_t lines_count_ends(struct span text);
size_t lines_count(struct span text);
/* The text's most frequent line end, or NULL if it has none. */
const char *lines_usual_end(struct span text);
/* Appends the text with every line end as LF. */
void lines_unify(struct buffer *out, struct span text);
/* Moves an offset back to the start of the character that it is in. */
size_t lines_align(struct span text, size_t at);
