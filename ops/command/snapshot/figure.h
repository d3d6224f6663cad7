/* A number of the snapshot that may not be known. */
#pragma once

#include "common/base/base.h"

#define FIGURE_UNKNOWN INT64_MIN

static inline int64_t figure_or(int64_t figure, int64_t fallback)
{
    return figure == FIGURE_UNKNOWN ? fallback : figure;
}
