/* Times as RFC 3339 writes them, to and from milliseconds since 1970. */
#pragma once

#include "common/base/arena.h"

const char *times_write(struct arena *arena, int64_t ms);
bool times_read(const char *text, int64_t *ms);
