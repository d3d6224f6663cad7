#include "common/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "common/text.h"

/* The first that fits is taken. */
static const struct encoding encodings[] = {
    {"UTF-8", "\xef\xbb\xbf"}, {"UTF-16LE", "\xff\xfe"}, {"UTF-16BE", "\xfe\xff"}, {"UTF-8", ""},
    {"WINDOWS-1252", ""},
};

/* Five bytes are unassigned in Windows-1252. Windows reads them as the C1 controls, and so do we.
 */
static bool pass_unassigned(struct buffer *out, const char *to, char **in, size_t *left)
{
    static const unsigned char unassigned[] = {0x81, 0x8d, 0x8f, 0x90, 0x9d};
    size_t lead = same(to, "UTF-8") ? 0 : 1;
    if (*left <= lead || (lead && **in != '\xc2') ||
        !memchr(unassigned, (*in)[lead], sizeof unassigned))
        return false;
    buffer_add(out, "\xc2", 1 - lead);
    buffer_add(out, *in + lead, 1);
    *in += lead + 1;
    *left -= lead + 1;
    return true;
}

/* Returns NULL, or where in the input the conversion stopped. */
static const char *convert(struct buffer *out, const char *to, const char *from, const char *data,
                           size_t size)
{
    if (same(to, from)) {
        buffer_add(out, data, size);
        return text_is_valid(data, size) ? NULL : data;
    }
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return data;
    bool windows = same(to, "WINDOWS-1252") || same(from, "WINDOWS-1252");
    char *in = (char *)data;
    buffer_reserve(out, 0);
    while (size) {
        size_t room = 64 * KB, unused = room;
        char *end = buffer_reserve(out, room);
        bool stuck = iconv(converter, &in, &size, &end, &unused) == (size_t)-1 && errno != E2BIG;
        buffer_grew(out, room - unused);
        if (stuck && !(windows && pass_unassigned(out, to, &in, &size)))
            break;
    }
    iconv_close(converter);
    return size ? in : NULL;
}

/* Any bytes are valid Windows-1252, so binary data is told by its control characters. */
static bool looks_binary(const char *text, size_t size, bool guessed)
{
    size_t controls = 0;
    for (size_t i = 0; guessed && i < size; i++)
        controls += (unsigned char)text[i] < 0x20 && !strchr("\t\n\v\f\r\x1a\x1b", text[i]);
    return memchr(text, '\0', size) || controls * 50 > size;
}

const struct encoding *encoding_decode(struct buffer *out, const char *data, size_t size)
{
    size_t start = out->size;
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        size_t bom = strlen(encodings[i].bom);
        if (size < bom || memcmp(data, encodings[i].bom, bom) != 0)
            continue;
        bool last = i == COUNT_OF(encodings) - 1;
        if (!convert(out, "UTF-8", encodings[i].name, data + bom, size - bom) &&
            !looks_binary(out->data + start, out->size - start, last))
            return &encodings[i];
        buffer_truncate(out, start);
    }
    return NULL;
}

const char *encoding_encode(struct buffer *out, const struct encoding *encoding, const char *text,
                            size_t size)
{
    buffer_add_text(out, encoding->bom);
    return convert(out, encoding->name, "UTF-8", text, size);
}
