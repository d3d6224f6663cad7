/* JSON to values and back. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

/* Appends one line of JSON, without the line end. A bin becomes base64. */
void json_encode(struct buffer *out, const struct value *value);
/* The same, but a bin becomes {"$bin": BASE64}, as in the wire's schemas. */
void json_encode_tagged(struct buffer *out, const struct value *value);
#define JSON_BIN_KEY "$bin"

/* Returns NULL with a fault. */
struct value *json_decode(struct arena *arena, const char *text, size_t size, struct fault *fault);
/* The same, and a key that is given twice is a fault. */
struct value *json_decode_strictly(struct arena *arena, const char *text, size_t size,
                                   struct fault *fault);
