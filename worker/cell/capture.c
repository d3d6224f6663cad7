#include "worker/cell/capture.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"

enum { MAX_CHARACTER_BYTES = 4 };

static size_t kept_bytes(const struct capture *capture)
{
    return (capture->limit + 1) * MAX_CHARACTER_BYTES;
}

/* Moves the first `size` bytes of the tail into the head, as far as they fit. */
static void promote(struct capture *capture, size_t size)
{
    if (capture->head_chars == capture->limit || size == 0)
        return;
    AUTO_BUFFER struct buffer text = {0};
    text_repair(&text, capture->tail.data, size);
    size_t taken = text_prefix(text.data, text.size, capture->limit - capture->head_chars);
    buffer_add(&capture->head, text.data, taken);
    capture->head_chars += text_count(text.data, taken);
    buffer_add(&text, capture->tail.data + size, capture->tail.size - size);
    buffer_truncate(&capture->tail, 0);
    buffer_add(&capture->tail, text.data + taken, text.size - taken);
}

void capture_add(struct capture *capture, const char *data, size_t size)
{
    struct buffer *tail = &capture->tail;
    buffer_add(tail, data, size);
    promote(capture, tail->size - text_unfinished(buffer_text(tail), tail->size));
    if (tail->size > 2 * kept_bytes(capture)) {
        capture->dropped += (int64_t)(tail->size - kept_bytes(capture));
        buffer_drop_front(tail, tail->size - kept_bytes(capture));
    }
}

void capture_add_file(struct capture *capture, int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return;
    int64_t part = (int64_t)kept_bytes(capture);
    int64_t starts[] = {0, max_of(part, status.st_size - part)};
    AUTO_FREE char *bytes = must_alloc((size_t)part);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        capture_add(capture, bytes, (size_t)max_of(pread(fd, bytes, (size_t)part, starts[i]), 0));
    capture->dropped += starts[1] - part;
    capture_end(capture);
}

void capture_end(struct capture *capture)
{
    promote(capture, capture->tail.size);
}

bool capture_is_cut(const struct capture *capture)
{
    return capture->tail.size > 0;
}

struct value *capture_text(struct arena *arena, const struct capture *capture)
{
    const char *head = buffer_text(&capture->head);
    if (!capture_is_cut(capture))
        return value_new_strn(arena, head, capture->head.size);
    size_t first = text_prefix(head, capture->head.size, capture->limit / 2);
    AUTO_BUFFER struct buffer rest = {0};
    buffer_add(&rest, head + first, capture->head.size - first);
    text_repair(&rest, capture->tail.data, capture->tail.size);
    size_t last_chars = capture->limit - capture->limit / 2;
    size_t skipped =
        text_prefix(rest.data, rest.size, text_count(rest.data, rest.size) - last_chars);

    AUTO_BUFFER struct buffer text = {0};
    buffer_add(&text, head, first);
    buffer_printf(&text, "\n[... output truncated: about %" PRId64 " bytes left out ...]\n",
                  capture->dropped + (int64_t)skipped);
    buffer_add(&text, rest.data + skipped, rest.size - skipped);
    return value_new_strn(arena, text.data, text.size);
}

void capture_free(struct capture *capture)
{
    buffer_free(&capture->head);
    buffer_free(&capture->tail);
}
