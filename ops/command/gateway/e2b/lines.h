/* The lines of JSON in which code's output is sent. They are ASCII, or Python's SDK would split
 * some. */
#pragma once

#include "common/base/value.h"

/* Appends a map as one line, with its end. */
void lines_add(struct buffer *out, const struct value *message);
/* Appends the line for one of a run's `results`. The program made that, so it is not trusted. */
void lines_add_result(struct buffer *out, const struct value *forms, bool is_main);
