/* The settings whose keys begin with "limits.": those of the pool, of a tenant or of one job. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

/* The value of an OPTIONAL_LIMIT that nobody has set. */
enum { LIMIT_UNSET = 0 };

struct limits {
#define LIMIT(member, ...) int64_t member;
#define NUMBER(...)
#define FLAG(...)
#define TEXT(...)
#include "common/config/settings.def"
};

/* A limit's place is its offset in the struct. */
static inline int64_t *limits_at(struct limits *limits, size_t place)
{
    return (int64_t *)((char *)limits + place);
}

/* A limit that a job may ask to change, and the ceiling on what it gets. */
struct ceiling {
    const char *name; /* in a job's `limits`; the ceiling's own name has "max_" before it */
    size_t limit_place, place;
    int64_t if_unset; /* or the limit itself, if that is more */
};

/* It ends with a NULL name. */
extern const struct ceiling limits_ceilings[];

/* Refuses a ceiling below its limit. `owner` is "" or "tenant.NAME.", for the message. */
int limits_check_ceilings(struct limits *limits, const char *owner, struct fault *fault);
/* Gives each ceiling its default if it is unset, and raises it to its limit. */
void limits_complete_ceilings(struct limits *limits);
/* Raises each of `limits` to that of `other`. */
void limits_widen(struct limits *limits, const struct limits *other);

/* A map by the names of the members. */
struct value *limits_describe(struct arena *arena, const struct limits *limits);
