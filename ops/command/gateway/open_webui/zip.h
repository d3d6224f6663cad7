/*
 * Writes a zip archive as a stream, in memory that does not depend on the files' sizes. Nothing is
 * compressed, so that a large archive does not hold up the event loop.
 */
#pragma once

#include "common/base/buffer.h"

/* What the format holds without its 64-bit extensions, less room for its own records. */
#define ZIP_MOST_BYTES (3900 * MB)
enum { ZIP_MOST_ENTRIES = 65534 };

/* Start from {0}. Each function appends the archive's next bytes to `out`. */
struct zip {
    struct buffer directory;
    int64_t written, entries;
    /* Of the entry that is open. */
    const char *name;
    int64_t start, data_start, size;
    uint32_t time, checksum;
};

/* A folder's name ends with a slash. `name` must last until the entry is closed. */
void zip_open_entry(struct zip *zip, struct buffer *out, const char *name, int64_t modified_ms);
void zip_add(struct zip *zip, struct buffer *out, const char *data, size_t size);
void zip_close_entry(struct zip *zip, struct buffer *out);
void zip_finish(struct zip *zip, struct buffer *out);
void zip_free(struct zip *zip);
