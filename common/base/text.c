#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* The size of the character at the start of `data`, or 0 if there is none. */
static size_t decode(const char *data, size_t size, int32_t *code)
{
    if ((unsigned char)*data < 0x80) {
        *code = (unsigned char)*data;
        return 1;
    }
    return (size_t)max_of(0, utf8proc_iterate((const uint8_t *)data, (ssize_t)size, code));
}

size_t text_valid_prefix(const char *data, size_t size)
{
    size_t at = 0, step;
    int32_t code;
    while (at < size && (step = decode(data + at, size - at, &code)))
        at += step;
    return at;
}

bool text_is_valid(const char *text, size_t size)
{
    return text_valid_prefix(text, size) == size;
}

void text_repair(struct buffer *out, const char *data, size_t size)
{
    for (;;) {
        size_t valid = text_valid_prefix(data, size);
        buffer_add(out, data, valid);
        if (valid == size)
            return;
        buffer_add_text(out, "\xef\xbf\xbd");
        data += valid + 1;
        size -= valid + 1;
    }
}

size_t text_unfinished(const char *data, size_t size)
{
    for (size_t back = 1; back <= 3 && back <= size; back++) {
        if (is_continuation(data[size - back]))
            continue;
        unsigned char lead = (unsigned char)data[size - back];
        size_t needed = lead < 0xc2 || lead > 0xf4 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
        return needed > back ? back : 0;
    }
    return 0;
}

size_t text_count(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += !is_continuation(text[i]);
    return count;
}

size_t text_prefix(const char *text, size_t size, size_t characters)
{
    for (size_t i = 0; i < size; i++)
        if (!is_continuation(text[i]) && characters-- == 0)
            return i;
    return size;
}

bool text_is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

char *text_nfc(struct arena *arena, const char *text)
{
    AUTO_FREE char *normal =
        text_is_ascii(text) ? NULL : (char *)utf8proc_NFC((const uint8_t *)text);
    return arena_text(arena, normal ? normal : text);
}

static bool is_active(int32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void text_escape(struct buffer *out, const char *data, size_t size, const char *keep)
{
    buffer_reserve(out, size);
    for (size_t at = 0; at < size;) {
        int32_t code;
        size_t step = decode(data + at, size - at, &code);
        if (step && (!is_active(code) || (code > 0 && code < 0x80 && strchr(keep, code))))
            buffer_add(out, data + at, step);
        else if (step && code == '\n')
            buffer_add_text(out, "\\n");
        else if (step > 1)
            buffer_printf(out, "\\u%04x", (unsigned)code);
        else
            buffer_printf(out, "\\x%02x", (unsigned char)data[at]);
        at += step ? step : 1;
    }
}
