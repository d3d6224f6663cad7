#include "worker/operations/edit/nearest.h"

#include <string.h>
#include <utf8proc.h>

enum { QUOTE_BYTES = 1200, QUOTE_MARGIN = 120, ANCHOR_BYTES = 4, MAX_TABLE_BITS = 22 };

struct range {
    size_t from, to;
};

/* The size of the white space at an offset, or 0. Text from documents has no-break spaces. */
static size_t blank_size(struct span text, size_t at)
{
    unsigned char byte = (unsigned char)text.data[at];
    if (byte == ' ' || (byte >= '\t' && byte <= '\r'))
        return 1;
    return byte == 0xc2 && at + 1 < text.size && text.data[at + 1] == '\xa0' ? 2 : 0;
}

static void squeeze(struct buffer *out, struct span text)
{
    char *to = buffer_reserve(out, text.size);
    size_t size = 0;
    for (size_t at = 0; at < text.size;) {
        size_t blank = blank_size(text, at);
        if (!blank)
            to[size++] = text.data[at++];
        at += blank;
    }
    buffer_grew(out, size);
}

/* Where a byte of the squeezed text came from. */
static size_t unsqueeze(struct span text, size_t index)
{
    size_t at = 0;
    while (at < text.size) {
        size_t blank = blank_size(text, at);
        if (!blank && index-- == 0)
            break;
        at += blank ? blank : 1;
    }
    return at;
}

/* How often each short run of bytes occurs in the wanted text, less how often in a window. */
struct grams {
    size_t size;
    int bits;
    int32_t *lacking;
};

static int32_t *lacking(const struct grams *grams, const char *data)
{
    uint64_t key = 0;
    for (size_t i = 0; i < grams->size; i++)
        key = key << 8 | (unsigned char)data[i];
    return &grams->lacking[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - grams->bits)];
}

/* Returns how many grams the best window of `width` grams shares, and sets its start. */
static size_t slide(const struct grams *grams, struct span text, size_t width, size_t *start)
{
    size_t shared = 0, best = 0;
    for (size_t at = 0; at + grams->size <= text.size; at++) {
        if (at >= width)
            shared -= ++*lacking(grams, text.data + at - width) > 0;
        shared += (*lacking(grams, text.data + at))-- > 0;
        if (shared > best) {
            best = shared;
            *start = at >= width ? at - width + 1 : 0;
        }
    }
    return best;
}

static void count_grams(const struct grams *grams, struct span wanted)
{
    memset(grams->lacking, 0, sizeof *grams->lacking << grams->bits);
    for (size_t at = 0; at + grams->size <= wanted.size; at++)
        ++*lacking(grams, wanted.data + at);
}

/* Finds the stretch that has the most in common with `wanted`, unless that is very little. */
static bool find_similar(struct span text, struct span wanted, struct range *found)
{
    if (wanted.size < 2)
        return false;
    struct grams grams = {.size = wanted.size < 12 ? 2 : wanted.size < 400 ? 3 : 6, .bits = 14};
    while (grams.bits < MAX_TABLE_BITS && (size_t)1 << grams.bits < wanted.size * 16)
        grams.bits++;
    AUTO_FREE int32_t *table = grams.lacking = must_alloc(sizeof *table << grams.bits);
    size_t width = wanted.size - grams.size + 1, from = 0;
    count_grams(&grams, wanted);
    if (slide(&grams, text, width, &from) * 4 < width)
        return false;
    size_t to = (size_t)min_of((int64_t)(from + wanted.size), (int64_t)text.size);
    count_grams(&grams, wanted);
    while (to - from > grams.size && !*lacking(&grams, text.data + from))
        from++;
    while (to - from > grams.size && !*lacking(&grams, text.data + to - grams.size))
        to--;
    *found = (struct range){from, to};
    return true;
}

static size_t line_at(struct span text, size_t at)
{
    return lines_count_ends((struct span){text.data, at}) + 1;
}

/* Whole lines, unless they are long. */
static struct range widen(struct span text, struct range range)
{
    for (int i = 0; i < QUOTE_MARGIN && range.from && text.data[range.from - 1] != '\n'; i++)
        range.from--;
    for (int i = 0; i < QUOTE_MARGIN && range.to < text.size && text.data[range.to] != '\n'; i++)
        range.to++;
    return (struct range){lines_align(text, range.from), lines_align(text, range.to)};
}

static unsigned code_at(struct span text, size_t at)
{
    int32_t code = 0;
    at = lines_align(text, at);
    utf8proc_iterate((const uint8_t *)text.data + at, (ssize_t)(text.size - at), &code);
    return (unsigned)code;
}

/* By code point, since what differs may be invisible or lie beyond the quotation. */
static void point_out(struct buffer *out, struct span text, struct range near, struct span wanted)
{
    const char *start =
        wanted.size < ANCHOR_BYTES
            ? NULL
            : memmem(text.data + near.from, near.to - near.from, wanted.data, ANCHOR_BYTES);
    if (!start || memchr(text.data + near.from, '\n', (size_t)(start - text.data) - near.from))
        return;
    size_t at = (size_t)(start - text.data), agreed = 0;
    while (at + agreed < text.size && agreed < wanted.size && start[agreed] == wanted.data[agreed])
        agreed++;
    if (at + agreed < text.size && agreed < wanted.size)
        buffer_printf(out, " (on line %zu the file has U+%04X where old has U+%04X)",
                      line_at(text, at + agreed), code_at(text, at + agreed),
                      code_at(wanted, agreed));
}

static void quote(struct buffer *out, struct span text, struct range range)
{
    bool cut = range.to - range.from > QUOTE_BYTES;
    size_t to = cut ? lines_align(text, range.from + QUOTE_BYTES) : range.to;
    buffer_add_text(out, ":\n");
    buffer_add(out, text.data + range.from, to - range.from);
    buffer_add_text(out, cut ? "…" : "");
}

void nearest_describe(struct buffer *out, struct span text, struct span wanted)
{
    AUTO_BUFFER struct buffer dense = {0};
    AUTO_BUFFER struct buffer sought = {0};
    squeeze(&dense, text);
    squeeze(&sought, wanted);
    const char *exact =
        sought.size ? memmem(dense.data, dense.size, sought.data, sought.size) : NULL;
    struct range found;
    if (exact) {
        found.from = (size_t)(exact - dense.data);
        found.to = found.from + sought.size;
    } else if (!find_similar(span_of(&dense), span_of(&sought), &found)) {
        buffer_add_text(out, text.size ? "nothing in it is similar, so read it again"
                                       : "the file is empty, so use write");
        return;
    }
    struct range near =
        widen(text, (struct range){unsqueeze(text, found.from), unsqueeze(text, found.to - 1) + 1});
    buffer_printf(out, "the nearest match is at line %zu%s", line_at(text, near.from),
                  exact ? " and differs only in white space" : "");
    point_out(out, text, near, wanted);
    quote(out, text, near);
}
