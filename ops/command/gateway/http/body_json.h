/* From a request's JSON to a map, within the bounds of a job. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

/* About how many values the text has, or -1 if they are too many or too deep. It allocates nothing.
 */
int64_t body_json_count(const char *text, size_t size, struct fault *fault);
/* For a text that has passed that check. {"$bin": BASE64} becomes a bin. NULL with a fault. */
struct value *body_json_decode(struct arena *arena, const char *text, size_t size,
                               struct fault *fault);
