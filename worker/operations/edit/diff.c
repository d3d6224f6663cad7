#include "worker/operations/edit/diff.h"

#include <string.h>

#include "common/base/text.h"
#include "worker/operations/edit/comparison.h"

enum { CONTEXT = 3, ABRIDGED_LINE_BYTES = 400, ABRIDGED_LEAD_BYTES = 100 };

struct printer {
    struct buffer *out;
    const struct comparison *comparison;
    size_t most_bytes;
    bool abridge, full;
};

/* Takes back what was added since `mark`, if it did not fit. */
static void check_room(struct printer *printer, size_t mark)
{
    printer->full |= printer->out->size > printer->most_bytes;
    if (printer->full)
        buffer_truncate(printer->out, mark);
}

static void print_excerpt(struct buffer *out, struct span line, size_t focus)
{
    size_t from = lines_align(
        line, focus > ABRIDGED_LEAD_BYTES && focus <= line.size ? focus - ABRIDGED_LEAD_BYTES : 0);
    size_t to = line.size - from > ABRIDGED_LINE_BYTES
                    ? lines_align(line, from + ABRIDGED_LINE_BYTES)
                    : line.size;
    buffer_add_text(out, from ? "…" : "");
    buffer_add(out, line.data + from, to - from);
    buffer_add_text(out, to < line.size ? "…" : "");
}

static void print_line(struct printer *printer, char sign, struct span line, size_t focus)
{
    struct buffer *out = printer->out;
    size_t mark = out->size;
    bool ended = line.data[line.size - 1] == '\n';
    line.size -= ended;
    buffer_add(out, &sign, 1);
    if (printer->abridge && line.size > ABRIDGED_LINE_BYTES)
        print_excerpt(out, line, focus);
    else if (line.size > printer->most_bytes)
        printer->full = true;
    else
        buffer_add(out, line.data, line.size);
    buffer_add_text(out, ended ? "\n" : "\n\\ No newline at end of file\n");
    check_room(printer, mark);
}

static struct span take_line(struct span *text)
{
    struct span line = {text->data, comparison_next_line(*text, 0)};
    *text = (struct span){text->data + line.size, text->size - line.size};
    return line;
}

/* `counterpart` holds the lines that these replace or are replaced by. */
static void print_lines(struct printer *printer, char sign, struct span text,
                        struct span counterpart)
{
    while (text.size && !printer->full) {
        struct span line = take_line(&text), other = take_line(&counterpart);
        size_t agreed = 0;
        while (agreed < line.size && agreed < other.size && line.data[agreed] == other.data[agreed])
            agreed++;
        print_line(printer, sign, line, agreed);
    }
}

static struct span slice(struct span text, size_t from, size_t to)
{
    return (struct span){text.data + from, to - from};
}

/* Both move *at over the context, and return how many lines that is. */
static size_t context_before(struct span text, size_t *at)
{
    size_t lines = 0;
    for (; lines < CONTEXT && *at; lines++) {
        const char *end = memrchr(text.data, '\n', *at - 1);
        *at = end ? (size_t)(end - text.data) + 1 : 0;
    }
    return lines;
}

static size_t context_after(struct span text, size_t *at)
{
    size_t lines = 0;
    for (; lines < CONTEXT && *at < text.size; lines++)
        *at = comparison_next_line(text, *at);
    return lines;
}

static void print_range(struct buffer *out, const char *sign, size_t from, size_t to)
{
    buffer_printf(out, "%s%zu", sign, to > from ? from + 1 : from);
    if (to - from != 1)
        buffer_printf(out, ",%zu", to - from);
}

static void print_hunk(struct printer *printer, const struct difference *first,
                       const struct difference *last)
{
    const struct span *text = printer->comparison->text, none = {"", 0};
    size_t at = first->side[0].from, end = last->side[0].to, mark = printer->out->size;
    size_t lead = context_before(text[0], &at), trail = context_after(text[0], &end);
    for (int side = 0; side < 2; side++)
        print_range(printer->out, side ? " +" : "@@ -", first->side[side].line - lead,
                    last->side[side].line + last->side[side].lines + trail);
    buffer_add_text(printer->out, " @@\n");
    check_room(printer, mark);
    for (const struct difference *each = first; each <= last; each++) {
        struct span removed = slice(text[0], each->side[0].from, each->side[0].to);
        struct span added = slice(text[1], each->side[1].from, each->side[1].to);
        print_lines(printer, ' ', slice(text[0], at, each->side[0].from), none);
        print_lines(printer, '-', removed, added);
        print_lines(printer, '+', added, removed);
        at = each->side[0].to;
    }
    print_lines(printer, ' ', slice(text[0], at, end), none);
}

static bool share_a_hunk(const struct difference *one, const struct difference *next)
{
    return next->side[0].line - one->side[0].line - one->side[0].lines <= (size_t)2 * CONTEXT;
}

static bool print_all(struct printer *printer, const char *path)
{
    const struct difference *all = printer->comparison->differences;
    size_t count = printer->comparison->count;
    for (int side = 0; side < 2; side++) {
        buffer_add_text(printer->out, side ? "+++ b/" : "--- a/");
        text_escape(printer->out, path, strlen(path), "");
        /* Without a tab, patch takes a name to end at its first space. */
        buffer_add_text(printer->out, strchr(path, ' ') ? "\t\n" : "\n");
    }
    check_room(printer, 0);
    for (size_t first = 0, last = 0; first < count && !printer->full; first = ++last) {
        while (last + 1 < count && share_a_hunk(&all[last], &all[last + 1]))
            last++;
        print_hunk(printer, &all[first], &all[last]);
    }
    return !printer->full;
}

bool diff_write(struct buffer *out, const char *path, struct span before, struct span after,
                size_t most_bytes)
{
    AUTO_ARENA struct arena arena = {0};
    struct comparison comparison = {.text = {before, after}};
    /* A line takes at least two bytes, so a comparison that stops early never passes as whole. */
    comparison_make(&comparison, &arena, most_bytes / 2);
    if (!comparison.count || print_all(&(struct printer){out, &comparison, most_bytes}, path))
        return true;
    buffer_truncate(out, 0);
    print_all(&(struct printer){out, &comparison, most_bytes, .abridge = true}, path);
    return false;
}
