#include "ops/command/gateway/http/multipart.h"

#include <string.h>

#include "common/base/text.h"
#include "ops/command/gateway/http/syntax.h"

enum {
    WINDOW_BYTES = 64 << 10,
    MOST_BOUNDARY_BYTES = 200,
    MOST_HEAD_BYTES = 8 << 10,
    MOST_TEXT_BYTES = 64 << 10,
    MOST_PARTS = 10000,
    MOST_KEPT_BYTES = 4 << 20, /* of all heads and texts */
    MOST_SKIPPED_BYTES = 16 << 20,
};

#define LINE_END "\r\n"
#define MALFORMED(form, ...) FAULT((form)->fault, "invalid_request", __VA_ARGS__)

struct multipart {
    struct arena *arena;
    multipart_source *source;
    void *context;
    struct fault *fault;
    const char *delimiter; /* a line end, two dashes and the boundary */
    bool is_in_part;       /* what precedes the first part counts as one */
    bool is_over;
    int64_t parts, kept, skipped;
    size_t start, end; /* of the unread bytes in the window */
    char window[WINDOW_BYTES];
};

struct multipart *multipart_open(struct arena *arena, const char *content_type,
                                 multipart_source *source, void *context, struct fault *fault)
{
    static const char type[] = "multipart/form-data";
    const char *boundary = content_type && strncasecmp(content_type, type, strlen(type)) == 0
                               ? syntax_header_parameter(arena, content_type, "boundary")
                               : NULL;
    if (!boundary || !*boundary || strlen(boundary) > MOST_BOUNDARY_BYTES) {
        fault_format(fault, "invalid_request", "the body must be %s, with a boundary", type);
        return NULL;
    }
    struct multipart *form = arena_alloc(arena, sizeof *form);
    form->arena = arena;
    form->source = source;
    form->context = context;
    form->fault = fault;
    form->delimiter = arena_printf(arena, LINE_END "--%s", boundary);
    form->is_in_part = true;
    /* The first boundary needs no line end before it. */
    form->end = strlen(LINE_END);
    memcpy(form->window, form->delimiter, form->end);
    return form;
}

static int read_more(struct multipart *form)
{
    memmove(form->window, form->window + form->start, form->end - form->start);
    form->end -= form->start;
    form->start = 0;
    ssize_t got = form->source(form->context, form->window + form->end, WINDOW_BYTES - form->end);
    if (got <= 0)
        return got < 0 ? -1 : MALFORMED(form, "the form ends before its last boundary");
    form->end += (size_t)got;
    return 0;
}

/* How far ahead the text is, or -1. */
static ssize_t find(const struct multipart *form, const char *text)
{
    const char *unread = form->window + form->start;
    const char *found = memmem(unread, form->end - form->start, text, strlen(text));
    return found ? found - unread : -1;
}

ssize_t multipart_read(struct multipart *form, const char **bytes)
{
    ssize_t delimiter_size = (ssize_t)strlen(form->delimiter);
    while (form->is_in_part) {
        ssize_t size = find(form, form->delimiter);
        if (size == 0) {
            form->start += (size_t)delimiter_size;
            form->is_in_part = false;
            break;
        }
        if (size < 0)
            size = (ssize_t)(form->end - form->start) - (delimiter_size - 1);
        if (size > 0) {
            *bytes = form->window + form->start;
            form->start += (size_t)size;
            return size;
        }
        if (read_more(form) < 0)
            return -1;
    }
    return 0;
}

static int count_skipped(struct multipart *form, ssize_t size)
{
    form->skipped += size;
    if (form->skipped > MOST_SKIPPED_BYTES)
        return FAULT(form->fault, "too_large", "the form has over %d MB that are of no use",
                     MOST_SKIPPED_BYTES >> 20);
    return 0;
}

static int skip_part(struct multipart *form)
{
    const char *bytes;
    ssize_t size;
    while ((size = multipart_read(form, &bytes)) > 0)
        if (count_skipped(form, size) < 0)
            return -1;
    return (int)size;
}

/* A form is whole only if its body is. */
static int skip_rest(struct multipart *form)
{
    ssize_t size;
    while ((size = form->source(form->context, form->window, WINDOW_BYTES)) > 0)
        if (count_skipped(form, size) < 0)
            return -1;
    form->is_over = size == 0;
    return (int)size;
}

static char *keep_text(struct multipart *form, const char *bytes, size_t size)
{
    form->kept += (int64_t)size;
    if (form->kept > MOST_KEPT_BYTES)
        fault_format(form->fault, "too_large", "the form's names and fields are over %d MB",
                     MOST_KEPT_BYTES >> 20);
    else if (memchr(bytes, '\0', size) || !text_is_valid(bytes, size))
        fault_format(form->fault, "invalid_request", "a name or a field of the form is not UTF-8");
    else
        return arena_copy(form->arena, bytes, size);
    return NULL;
}

/* The rest of the boundary's line and the part's headers, or NULL. */
static char *take_head(struct multipart *form)
{
    ssize_t size;
    while ((size = find(form, LINE_END LINE_END)) < 0 &&
           form->end - form->start <= 2 * (size_t)MOST_HEAD_BYTES)
        if (read_more(form) < 0)
            return NULL;
    if (size < 0 || size > MOST_HEAD_BYTES) {
        fault_format(form->fault, "too_large", "the headers of a part are over %d KB",
                     MOST_HEAD_BYTES >> 10);
        return NULL;
    }
    const char *head = form->window + form->start;
    form->start += (size_t)size + strlen(LINE_END LINE_END);
    return keep_text(form, head, (size_t)size);
}

static const char *header_of(struct arena *arena, const char *head, const char *name)
{
    const char *line = strcasestr(head, arena_printf(arena, LINE_END "%s:", name));
    if (!line)
        return NULL;
    line = strchr(line, ':') + 1;
    line += strspn(line, " \t");
    return arena_copy(arena, line, strcspn(line, LINE_END));
}

/* Browsers and most libraries write a quote in a name as %22, and escape no % themselves. */
static const char *filename_of(struct arena *arena, const char *disposition)
{
    static const char charset[] = "UTF-8''", quote[] = "%22";
    const char *extended = syntax_header_parameter(arena, disposition, "filename*");
    if (extended && strncasecmp(extended, charset, strlen(charset)) == 0) {
        extended += strlen(charset);
        const char *decoded = syntax_decode(arena, extended, strlen(extended));
        if (decoded)
            return decoded;
    }
    char *name = syntax_header_parameter(arena, disposition, "filename");
    for (char *at = name; at && (at = strstr(at, quote));) {
        *at++ = '"';
        memmove(at, at + 2, strlen(at + 2) + 1);
    }
    return name;
}

static int read_head(struct multipart *form, const char *head, struct form_part *part)
{
    const char *disposition = header_of(form->arena, head, "Content-Disposition");
    const char *encoding = header_of(form->arena, head, "Content-Transfer-Encoding");
    part->name = syntax_header_parameter(form->arena, disposition, "name");
    part->filename = filename_of(form->arena, disposition);
    if (!part->name || !starts_with(head + strspn(head, " \t"), LINE_END))
        return MALFORMED(form, "a part of the form lacks a Content-Disposition with a name");
    if (encoding && strcasecmp(encoding, "binary") != 0 && !strcasestr(encoding, "bit"))
        return MALFORMED(form, "send the parts of a form without a Content-Transfer-Encoding");
    form->is_in_part = true;
    return 1;
}

int multipart_next(struct multipart *form, struct form_part *part)
{
    if (form->is_over)
        return 0;
    if (skip_part(form) < 0)
        return -1;
    while (form->end - form->start < 2)
        if (read_more(form) < 0)
            return -1;
    if (memcmp(form->window + form->start, "--", 2) == 0)
        return skip_rest(form);
    if (++form->parts > MOST_PARTS)
        return FAULT(form->fault, "too_large", "the form has more than %d parts", MOST_PARTS);
    const char *head = take_head(form);
    return head ? read_head(form, head, part) : -1;
}

const char *multipart_text(struct multipart *form)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *bytes;
    ssize_t size;
    while ((size = multipart_read(form, &bytes)) > 0) {
        buffer_add(&text, bytes, (size_t)size);
        if (text.size > MOST_TEXT_BYTES) {
            fault_format(form->fault, "too_large", "a field of the form is over %d KB",
                         MOST_TEXT_BYTES >> 10);
            return NULL;
        }
    }
    return size < 0 ? NULL : keep_text(form, buffer_text(&text), text.size);
}
