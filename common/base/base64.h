/* Base64, as RFC 4648 has it. */
#pragma once

#include "common/base/arena.h"

enum base64_alphabet {
    BASE64_STANDARD, /* with + and /, and padded with = */
    BASE64_URL_SAFE, /* with - and _, and not padded */
};

char *base64_encode(struct arena *arena, const void *bytes, size_t size,
                    enum base64_alphabet alphabet);
/* Returns the bytes with a NUL after them, or NULL unless base64_encode could have made `text`. */
const char *base64_decode(struct arena *arena, const char *text, size_t size,
                          enum base64_alphabet alphabet, size_t *decoded_size);
