/* From a file's bytes to its text. The encoding is named, marked or taken by rule, never guessed.
 */
#pragma once

#include "common/base/buffer.h"

enum encoding_verdict {
    ENCODING_TEXT,
    ENCODING_UNKNOWN, /* iconv has no encoding of that name */
    ENCODING_INVALID, /* the byte at `end` begins no character of the named encoding */
    ENCODING_BINARY,
};

/* How a file holds its text. It borrows the bytes, and the name if one was given. */
struct encoded {
    const char *data;
    size_t size;
    const char *encoding;
    /* A byte order mark lies before `start`, and a character that was cut short after `end`. */
    size_t start, end;
    /* Nothing shows that `encoding` is right: it is Windows-1252, or a byte order, by default. */
    bool assumed;
};

/*
 * Fills in the rest of a `file` that has `data` and `size`, and puts its text in an empty `out` as
 * UTF-8. Without a `name`, the encoding is that of a mark of UTF-8 or UTF-16, or else UTF-8 if the
 * bytes are valid in it, or else Windows-1252. After ENCODING_INVALID, `out` has the text so far.
 */
enum encoding_verdict encoding_read(struct encoded *file, const char *name, struct buffer *out);

/* The same without a name, for a file that must be whole. Adds nothing if it is not text. */
bool encoding_decode(struct buffer *out, const char *data, size_t size);

/* The encoding whose byte order mark begins the data, or NULL. */
const char *encoding_marked(const char *data, size_t size);
/* Whether the data is UTF-8 beyond ASCII, but for a last character that was cut short. */
bool encoding_is_cut_utf8(const char *data, size_t size);
