/* The encodings in which people save text files: UTF-8, UTF-16 with a BOM, and Windows-1252. */
#pragma once

#include "common/buffer.h"

struct encoding {
    const char *name;
    const char *bom; /* possibly empty */
};

/*
 * Appends the file's text to `out` as UTF-8, without a BOM, and returns its encoding; NULL if the
 * bytes are not text. Encoding that text again gives exactly the same bytes.
 */
const struct encoding *encoding_decode(struct buffer *out, const char *data, size_t size);

/* Appends the BOM and `text`. Returns NULL, or the first character that the encoding lacks. */
const char *encoding_encode(struct buffer *out, const struct encoding *encoding, const char *text,
                            size_t size);
