/* msgpack to values and back. This is the only module that uses msgpack-c. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

enum {
    WIRE_MAX_DEPTH = 24,
    WIRE_JOB_ITEMS = 100000, /* values in a message from outside */
};

/*
 * Decodes exactly one value made of at most `max_items` values. A bin points into `data`; a map
 * key sent as bin becomes a str, and an extension type an empty float, which no field accepts.
 * Returns NULL with an `invalid_job` fault.
 */
struct value *wire_decode(struct arena *arena, const void *data, size_t size, size_t max_items,
                          struct fault *fault);

/* Decodes what the pool wrote itself, where the count of values is bounded by the size alone. */
struct value *wire_decode_own(struct arena *arena, const void *data, size_t size);

/*
 * Returns a map of the short text fields that can be read from the top level of a message which
 * wire_decode refused, so that its sender can still be told why.
 */
struct value *wire_salvage(struct arena *arena, const void *data, size_t size);

/* Appends to `out`. */
void wire_encode(struct buffer *out, const struct value *value);

/*
 * For long messages of a known shape, one value at a time and with no tree. A list or map is
 * followed by its `size` items or pairs.
 */
struct wire_reader {
    const unsigned char *at, *end;
};

/* A str points into the message and, unlike others, has no NUL after it. False if it is cut short.
 */
bool wire_read(struct wire_reader *reader, struct value *value);
/* Steps over the items of a list or map that has just been read. */
bool wire_skip_items(struct wire_reader *reader, const struct value *value);

void wire_write_list(struct buffer *out, size_t size);
void wire_write_map(struct buffer *out, size_t size);
void wire_write_str(struct buffer *out, const char *text);
void wire_write_int(struct buffer *out, int64_t number);
void wire_write_bool(struct buffer *out, bool flag);
