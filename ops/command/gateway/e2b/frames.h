/* Streams of the Connect protocol. A frame is a byte of flags, four of length, and then JSON. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

#define FRAMES_TYPE "application/connect+json"

/* The message of a body that is exactly one frame, or NULL with a fault. */
struct value *frames_read(struct arena *arena, const char *body, size_t size, struct fault *fault);
void frames_add(struct buffer *out, const struct value *message);
/* `error` is NULL for a stream that ends well. */
void frames_add_last(struct buffer *out, struct value *error);
