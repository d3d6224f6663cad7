#include "worker/operations/edit/lines.h"

static bool ends_line(struct span text, size_t at)
{
    return lines_end_size(text, at) == 1;
}

size_t lines_skip(struct span text, size_t at, size_t count)
{
    for (; count && at < text.size; at++)
        count -= ends_line(text, at);
    return at;
}

size_t lines_count_ends(struct span text)
{
    size_t count = 0;
    for (size_t at = 0; at < text.size; at++)
        count += ends_line(text, at);
    return count;
}

size_t lines_count(struct span text)
{
    return lines_count_ends(text) + (text.size && !ends_line(text, text.size - 1));
}

const char *lines_usual_end(struct span text)
{
    size_t lf = 0, crlf = 0, cr = 0;
    for (size_t at = 0; at < text.size; at++) {
        size_t size = lines_end_size(text, at);
        if (size == 2) {
            crlf++;
            at++;
        } else if (size) {
            *(text.data[at] == '\n' ? &lf : &cr) += 1;
        }
    }
    if (cr > lf && cr > crlf)
        return "\r";
    return crlf > lf ? "\r\n" : lf ? "\n" : NULL;
}

void lines_unify(struct buffer *out, struct span text)
{
    char *to = buffer_reserve(out, text.size);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] != '\r')
            to[size++] = text.data[at];
        else if (ends_line(text, at))
            to[size++] = '\n';
    }
    buffer_grew(out, size);
}

size_t lines_align(struct span text, size_t at)
{
    while (at && at < text.size && ((unsigned char)text.data[at] & 0xc0) == 0x80)
        at--;
    return at;
}
