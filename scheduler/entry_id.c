#include "scheduler/entry_id.h"

#include <stdlib.h>

bool entry_id_is_after(const char *entry, const char *other)
{
    char *rest, *other_rest;
    uint64_t time = strtoull(entry, &rest, 10), other_time = strtoull(other, &other_rest, 10);
    if (time != other_time)
        return time > other_time;
    return strtoull(rest + 1, NULL, 10) > strtoull(other_rest + 1, NULL, 10);
}

int64_t entry_id_ms(const char *entry)
{
    return strtoll(entry, NULL, 10);
}
