/* Lengths of time, and moments, as `sandpool status` words them. */
#pragma once

#include "common/base/arena.h"

/* Three digits are kept, and the rest is cut off, so that no time reads as longer than it was. */
const char *duration_text(struct arena *arena, int64_t ms);
/* The local time of day, and how long ago that was. */
const char *duration_since(struct arena *arena, int64_t time_ms, int64_t now_ms);
