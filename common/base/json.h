/* JSON to values and back. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

/* Appends one line of JSON, without the line end. A bin becomes base64. */
void json_encode(struct buffer *out, const struct value *value);
/* Returns NULL with a fault. */
struct value *json_decode(struct arena *arena, const char *text, size_t size, struct fault *fault);
