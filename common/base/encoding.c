#include "common/base/encoding.h"

#include <string.h>

#include "common/base/converter.h"
#include "common/base/text.h"

#define BOM "\xef\xbb\xbf"

/* The mark of UTF-32LE begins with that of UTF-16LE, so it comes first. */
static const struct mark {
    const char *encoding;
    const char *sample; /* the mark, and then the letter A */
    size_t size, sample_size;
    bool needs_name;
} marks[] = {
    {"UTF-8", BOM "A", 3, 4},
    {"UTF-32LE", "\xff\xfe\0\0A\0\0\0", 4, 8, .needs_name = true},
    {"UTF-32BE", "\0\0\xfe\xff\0\0\0A", 4, 8, .needs_name = true},
    {"UTF-16LE", "\xff\xfe\x41\0", 2, 4},
    {"UTF-16BE", "\xfe\xff\0A", 2, 4},
    {"GB18030", "\x84\x31\x95\x33\x41", 4, 5, .needs_name = true},
};

static const struct mark *mark_of(const char *data, size_t size)
{
    for (const struct mark *mark = marks; mark < marks + COUNT_OF(marks); mark++)
        if (size >= mark->size && memcmp(data, mark->sample, mark->size) == 0)
            return mark;
    return NULL;
}

const char *encoding_marked(const char *data, size_t size)
{
    const struct mark *mark = mark_of(data, size);
    return mark ? mark->encoding : NULL;
}

bool encoding_is_cut_utf8(const char *data, size_t size)
{
    size_t whole = size - text_unfinished(data, size);
    return whole < size && text_is_valid(data, whole) && text_count(data, whole) < whole;
}

static enum encoding_verdict read_as(struct encoded *file, const char *encoding, size_t start,
                                     struct buffer *out)
{
    const char *body = file->data + start;
    size_t size = file->size - start;
    *file = (struct encoded){file->data, file->size, encoding, start, file->size};
    buffer_truncate(out, 0);
    if (same(encoding, "UTF-8") && text_is_valid(body, size)) {
        buffer_add(out, body, size);
    } else {
        AUTO_CONVERTER struct converter reader = {0};
        if (converter_open(&reader, "UTF-8", encoding) < 0)
            return ENCODING_UNKNOWN;
        file->end = start + converter_run(&reader, out, body, size);
        /* iconv lets numbers beyond Unicode through. */
        if (!text_is_valid(out->data, out->size))
            return ENCODING_BINARY;
        if (file->end < file->size && !reader.unfinished)
            return ENCODING_INVALID;
    }
    return memchr(buffer_text(out), '\0', out->size) ? ENCODING_BINARY : ENCODING_TEXT;
}

/* Any bytes are valid Windows-1252, so binary data is told by its control characters. */
static bool has_many_controls(const struct buffer *text)
{
    size_t controls = 0;
    for (size_t i = 0; i < text->size; i++)
        controls +=
            (unsigned char)text->data[i] < 0x20 && !strchr("\t\n\v\f\r\x1a\x1b", text->data[i]);
    return controls * 50 > text->size;
}

static enum encoding_verdict read_unnamed(struct encoded *file, struct buffer *out)
{
    const struct mark *mark = mark_of(file->data, file->size);
    if (mark && !mark->needs_name &&
        read_as(file, mark->encoding, mark->size, out) == ENCODING_TEXT)
        return ENCODING_TEXT;
    if (text_is_valid(file->data, file->size))
        return read_as(file, "UTF-8", 0, out);
    enum encoding_verdict verdict = read_as(file, "WINDOWS-1252", 0, out);
    file->assumed = true;
    return verdict == ENCODING_TEXT && has_many_controls(out) ? ENCODING_BINARY : verdict;
}

static void convert(struct buffer *out, const char *to, const char *from, const char *data,
                    size_t size)
{
    AUTO_CONVERTER struct converter converter = {0};
    if (converter_open(&converter, to, from) == 0)
        converter_run(&converter, out, data, size);
}

/* An encoding has many names, so iconv is asked what it makes of the mark. */
static bool understands(const char *name, const struct mark *mark)
{
    AUTO_BUFFER struct buffer text = {0};
    convert(&text, "UTF-8", name, mark->sample, mark->sample_size);
    return (text.size == 1 && same(text.data, "A")) || same(text.data, BOM "A");
}

/* Under a name that leaves the byte order open, such as UTF-16, iconv writes a mark of its own. */
static const struct mark *mark_written_by(const char *name)
{
    AUTO_BUFFER struct buffer bytes = {0};
    convert(&bytes, name, "UTF-8", "A", 1);
    return mark_of(bytes.data, bytes.size);
}

enum encoding_verdict encoding_read(struct encoded *file, const char *name, struct buffer *out)
{
    if (!name)
        return read_unnamed(file, out);
    const struct mark *mark = mark_of(file->data, file->size);
    if (mark && understands(name, mark))
        return read_as(file, mark->encoding, mark->size, out);
    const struct mark *order = mark_written_by(name);
    enum encoding_verdict verdict = read_as(file, order ? order->encoding : name, 0, out);
    file->assumed = order && file->size;
    return verdict;
}

bool encoding_decode(struct buffer *out, const char *data, size_t size)
{
    AUTO_BUFFER struct buffer text = {0};
    struct encoded file = {data, size};
    if (encoding_read(&file, NULL, &text) != ENCODING_TEXT || file.end < size)
        return false;
    buffer_add(out, buffer_text(&text), text.size);
    return true;
}
