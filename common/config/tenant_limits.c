#include "common/config/tenant_limits.h"

#include <stdlib.h>
#include <string.h>

struct tenant_note {
    const char *tenant;
    size_t serial, place;
    int64_t value;
};

struct limited_tenant {
    const char *name;
    struct limits limits;
};

void tenant_limits_note(struct tenant_limits *all, const char *tenant, size_t place, int64_t value)
{
    size_t serial = all->note_count++;
    all->notes = arena_extend(all->arena, all->notes, serial, &all->note_room, sizeof *all->notes);
    all->notes[serial] = (struct tenant_note){arena_text(all->arena, tenant), serial, place, value};
}

static int by_tenant_and_serial(const void *one, const void *other)
{
    const struct tenant_note *a = one, *b = other;
    int order = strcmp(a->tenant, b->tenant);
    return order ? order : (a->serial > b->serial) - (a->serial < b->serial);
}

static void apply(struct limits *limits, const struct tenant_note *notes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *limits_at(limits, notes[i].place) = notes[i].value;
}

/* Only a ceiling that the tenant names can contradict its limit. The pool's gives way. */
static int check(const struct limits *pool, const struct tenant_note *notes, size_t count,
                 struct fault *fault)
{
    struct limits own = *pool;
    for (const struct ceiling *ceiling = limits_ceilings; ceiling->name; ceiling++)
        *limits_at(&own, ceiling->place) = LIMIT_UNSET;
    apply(&own, notes, count);
    AUTO_FREE char *owner = must_format("tenant.%s.", notes->tenant);
    return limits_check_ceilings(&own, owner, fault);
}

int tenant_limits_resolve(struct tenant_limits *all, const struct limits *pool, struct fault *fault)
{
    if (all->note_count)
        qsort(all->notes, all->note_count, sizeof *all->notes, by_tenant_and_serial);
    size_t room = 0;
    for (size_t first = 0, end = 0; first < all->note_count; first = end) {
        const struct tenant_note *notes = &all->notes[first];
        while (end < all->note_count && same(all->notes[end].tenant, notes->tenant))
            end++;
        if (check(pool, notes, end - first, fault) < 0)
            return -1;
        struct limited_tenant tenant = {notes->tenant, *pool};
        apply(&tenant.limits, notes, end - first);
        limits_complete_ceilings(&tenant.limits);
        all->tenants = arena_extend(all->arena, all->tenants, all->count, &room, sizeof tenant);
        all->tenants[all->count++] = tenant;
    }
    return 0;
}

static int by_name(const void *name, const void *tenant)
{
    return strcmp(name, ((const struct limited_tenant *)tenant)->name);
}

const struct limits *tenant_limits_find(const struct tenant_limits *all, const char *tenant)
{
    const struct limited_tenant *found =
        all->count ? bsearch(tenant, all->tenants, all->count, sizeof *found, by_name) : NULL;
    return found ? &found->limits : NULL;
}

void tenant_limits_widen(const struct tenant_limits *all, struct limits *limits)
{
    for (size_t i = 0; i < all->count; i++)
        limits_widen(limits, &all->tenants[i].limits);
}
