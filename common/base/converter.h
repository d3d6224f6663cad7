/* iconv, writing to buffers. One side of each conversion is UTF-8. */
#pragma once

#include <iconv.h>

#include "common/base/buffer.h"

struct converter {
    iconv_t handle; /* NULL unless it is open */
    bool from_windows, to_windows;
    bool unfinished; /* the last run stopped because its input ended within a character */
};

#define AUTO_CONVERTER __attribute__((cleanup(converter_close)))

/* Fails unless both are plain names that iconv knows. A suffix such as //IGNORE loses text. */
int converter_open(struct converter *converter, const char *to, const char *from);
void converter_close(struct converter *converter);

/*
 * Appends the conversion of a whole input, and returns how much of that input it could take.
 * It begins and ends in the encoding's initial state.
 */
size_t converter_run(struct converter *converter, struct buffer *out, const char *data,
                     size_t size);

/* Takes as much of the input as makes `wanted` bytes of output, and returns how much that is. */
size_t converter_skip(struct converter *converter, const char *data, size_t size, size_t wanted);
