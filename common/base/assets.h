/* Files embedded at build time by ops/embed. A set ends with an entry whose name is NULL. */
#pragma once

#include "common/base/base.h"

struct asset {
    const char *name;
    const char *data; /* followed by a NUL */
    size_t size;
};

static inline const struct asset *assets_find(const struct asset *set, const char *name)
{
    for (; set->name; set++)
        if (same(set->name, name))
            return set;
    return NULL;
}
