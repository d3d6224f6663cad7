/* Reading the user's own files. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

/* A whole file as a bin, or NULL with a fault. "-" is stdin. */
struct value *input_read(struct arena *arena, const char *path, struct fault *fault);
