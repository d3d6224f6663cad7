#include "common/config/limits.h"

#include <inttypes.h>

#define CEILING(member, if_unset)                                                                  \
    {                                                                                              \
#member, offsetof(struct limits, member), offsetof(struct limits, max_##member), if_unset  \
    }

const struct ceiling limits_ceilings[] = {
    CEILING(timeout_ms, 0),
    CEILING(memory_mb, 0),
    CEILING(output_chars, 1000000),
    CEILING(output_files, 1000),
    {0},
};

int limits_check_ceilings(struct limits *limits, const char *owner, struct fault *fault)
{
    for (const struct ceiling *ceiling = limits_ceilings; ceiling->name; ceiling++) {
        int64_t most = *limits_at(limits, ceiling->place);
        int64_t usual = *limits_at(limits, ceiling->limit_place);
        if (most != LIMIT_UNSET && most < usual)
            return FAULT(fault, NULL,
                         "%slimits.max_%s is %" PRId64 ", which is below the %" PRId64
                         " that a job gets without asking; raise it, or lower %slimits.%s",
                         owner, ceiling->name, most, usual, owner, ceiling->name);
    }
    return 0;
}

void limits_complete_ceilings(struct limits *limits)
{
    for (const struct ceiling *ceiling = limits_ceilings; ceiling->name; ceiling++) {
        int64_t *most = limits_at(limits, ceiling->place);
        *most = max_of(*most == LIMIT_UNSET ? ceiling->if_unset : *most,
                       *limits_at(limits, ceiling->limit_place));
    }
}

void limits_widen(struct limits *limits, const struct limits *other)
{
#define LIMIT(member, ...) limits->member = max_of(limits->member, other->member);
#define NUMBER(...)
#define FLAG(...)
#define TEXT(...)
#include "common/config/settings.def"
}

struct value *limits_describe(struct arena *arena, const struct limits *limits)
{
    struct value *map = value_new(arena, VALUE_MAP);
#define LIMIT(member, ...) value_set_int(map, #member, limits->member);
#define NUMBER(...)
#define FLAG(...)
#define TEXT(...)
#include "common/config/settings.def"
    return map;
}
