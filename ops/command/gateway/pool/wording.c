#include "ops/command/gateway/pool/wording.h"

#include <string.h>

const char *wording_of_error(struct arena *arena, const struct value *error)
{
    const char *message = value_get_str(error, "message");
    const char *end = strstr(message, "; or ask for more with ");
    end = end ? end : strstr(message, "; see stderr");
    return end ? arena_copy(arena, message, (size_t)(end - message)) : message;
}

bool wording_lowers(const char *warning, const char *limit)
{
    AUTO_FREE char *start = must_format("limits.%s was lowered", limit);
    return starts_with(warning, start);
}
