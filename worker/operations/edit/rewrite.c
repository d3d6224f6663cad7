#include "worker/operations/edit/rewrite.h"

#include <string.h>

#include "common/base/text.h"

static bool is_utf8(const struct rewrite *rewrite)
{
    return same(rewrite->file->encoding, "UTF-8");
}

static bool encodes_to_the_same(struct rewrite *rewrite, struct span text)
{
    const struct encoded *file = rewrite->file;
    AUTO_BUFFER struct buffer again = {0};
    return converter_run(&rewrite->writer, &again, text.data, text.size) == text.size &&
           again.size == file->end - file->start &&
           memcmp(again.data, file->data + file->start, again.size) == 0;
}

int rewrite_begin(struct rewrite *rewrite, const struct encoded *file, struct span text)
{
    rewrite->file = file;
    rewrite->file_at = file->start;
    buffer_add(&rewrite->bytes, file->data, file->start);
    if (is_utf8(rewrite))
        return 0;
    if (converter_open(&rewrite->reader, "UTF-8", file->encoding) < 0 ||
        converter_open(&rewrite->writer, file->encoding, "UTF-8") < 0)
        return -1;
    rewrite->copies = !encodes_to_the_same(rewrite, text);
    return 0;
}

/* Moves through the old text, and returns the file's bytes on the way. */
static struct span pass(struct rewrite *rewrite, size_t text_to)
{
    const char *data = rewrite->file->data + rewrite->file_at;
    size_t size = converter_skip(&rewrite->reader, data, rewrite->file->end - rewrite->file_at,
                                 text_to - rewrite->text_at);
    rewrite->file_at += size;
    rewrite->text_at = text_to;
    return (struct span){data, size};
}

/* It stops at a character that the encoding lacks, which reading back then finds. */
static void encode(struct rewrite *rewrite, struct span edited, size_t to)
{
    const char *fresh = edited.data + rewrite->edited_at;
    size_t size = to - rewrite->edited_at;
    if (size)
        converter_run(&rewrite->writer, &rewrite->bytes, fresh, size);
}

void rewrite_keep(struct rewrite *rewrite, struct span edited, size_t from, size_t size)
{
    if (!rewrite->copies || !size)
        return;
    encode(rewrite, edited, edited.size - size);
    pass(rewrite, from);
    struct span kept = pass(rewrite, from + size);
    buffer_add(&rewrite->bytes, kept.data, kept.size);
    rewrite->edited_at = edited.size;
}

/* Shift_JIS has one byte for \ and ¥, and one for ~ and ‾. iconv reads each as the second. */
static size_t twin_size(char wanted, const char *found)
{
    const char *twin = wanted == '\\' ? "¥" : wanted == '~' ? "‾" : "";
    return starts_with(found, twin) ? strlen(twin) : 0;
}

/* Returns where in `wanted` the two part, or SIZE_MAX if they agree. */
static size_t first_difference(struct span wanted, const struct buffer *text)
{
    const char *found = buffer_text(text), *end = found + text->size;
    for (size_t at = 0; at < wanted.size; at++) {
        size_t step =
            found < end && *found == wanted.data[at] ? 1 : twin_size(wanted.data[at], found);
        if (!step)
            return lines_align(wanted, at);
        found += step;
    }
    return found == end ? SIZE_MAX : wanted.size;
}

/* iconv writes some characters as similar ones, and drops others, without a complaint. */
static size_t check(struct rewrite *rewrite, struct span bytes, struct span edited)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t taken = converter_run(&rewrite->reader, &text, bytes.data, bytes.size);
    size_t at = first_difference(edited, &text);
    return at == SIZE_MAX && taken < bytes.size ? edited.size : at;
}

/* Whether the fault lies with the character itself, and not with the bytes around it. */
static bool lacks(struct rewrite *rewrite, struct span rest)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct span character = {rest.data, text_prefix(rest.data, rest.size, 1)};
    converter_run(&rewrite->writer, &bytes, character.data, character.size);
    return check(rewrite, span_of(&bytes), character) != SIZE_MAX;
}

static bool reads_back(struct rewrite *rewrite, struct span edited)
{
    AUTO_BUFFER struct buffer held = {0};
    converter_run(&rewrite->reader, &held, "", 0); /* back to the initial state */
    size_t start = rewrite->file->start;
    struct span body = {buffer_text(&rewrite->bytes) + start, rewrite->bytes.size - start};
    size_t at = check(rewrite, body, edited);
    if (at < edited.size && lacks(rewrite, (struct span){edited.data + at, edited.size - at}))
        rewrite->lacking = edited.data + at;
    return at == SIZE_MAX;
}

bool rewrite_finish(struct rewrite *rewrite, struct span edited)
{
    const struct encoded *file = rewrite->file;
    if (is_utf8(rewrite)) {
        buffer_add(&rewrite->bytes, edited.data, edited.size);
    } else {
        encode(rewrite, edited, edited.size);
        if (!reads_back(rewrite, edited))
            return false;
    }
    buffer_add(&rewrite->bytes, file->data + file->end, file->size - file->end);
    return true;
}

void rewrite_free(struct rewrite *rewrite)
{
    buffer_free(&rewrite->bytes);
    converter_close(&rewrite->reader);
    converter_close(&rewrite->writer);
}
