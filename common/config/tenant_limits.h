/*
 * The tenants that have limits of their own. What the settings say of them is noted first and
 * resolved at the end, because a tenant has the pool's value of every limit that it does not name.
 */
#pragma once

#include "common/config/limits.h"

/* Start from {arena}, which holds all of it. */
struct tenant_limits {
    struct arena *arena;
    struct tenant_note *notes;
    size_t note_count, note_room;
    struct limited_tenant *tenants; /* sorted by name */
    size_t count;
};

/* `place` is as for limits_at. A later note of the same limit wins. */
void tenant_limits_note(struct tenant_limits *all, const char *tenant, size_t place, int64_t value);
/* `pool` must still have its unset ceilings. */
int tenant_limits_resolve(struct tenant_limits *all, const struct limits *pool,
                          struct fault *fault);

/* NULL if the tenant has no limit of its own. */
const struct limits *tenant_limits_find(const struct tenant_limits *all, const char *tenant);
/* Raises each of `limits` to the most that any tenant has. */
void tenant_limits_widen(const struct tenant_limits *all, struct limits *limits);
