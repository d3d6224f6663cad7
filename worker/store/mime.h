/* A file's media type, from its extension and a few leading bytes. Nothing is parsed. */
#pragma once

#include "common/base/base.h"

enum { MIME_LEADING_BYTES = 256 };

const char *mime_guess(const char *path, const char *leading, size_t size);
