#include "scheduler/policy/roster.h"

#include <stdlib.h>
#include <uthash.h>

enum { FIRST_CAPACITY = 16 };

/* The capacity is a power of two, and at least half of it is free. */
static size_t wrap(const struct roster *roster, size_t position)
{
    return position & (roster->capacity - 1);
}

struct enrolled roster_key(const struct roster *roster, const char *name)
{
    unsigned hash;
    HASH_VALUE(name, strlen(name), hash);
    struct enrolled key = {name, hash ? hash : 1};
    roster_prefetch(roster, key);
    return key;
}

void roster_prefetch(const struct roster *roster, struct enrolled key)
{
    if (roster->capacity) {
        __builtin_prefetch(&roster->hashes[wrap(roster, key.hash)]);
        __builtin_prefetch(&roster->members[wrap(roster, key.hash)]);
    }
}

void *roster_find(const struct roster *roster, struct enrolled key)
{
    if (!roster->count)
        return NULL;
    for (size_t at = wrap(roster, key.hash); roster->hashes[at]; at = wrap(roster, at + 1))
        if (roster->hashes[at] == key.hash && same(roster->members[at]->name, key.name))
            return roster->members[at];
    return NULL;
}

static void put(struct roster *roster, uint32_t hash, struct enrolled *member)
{
    size_t at = wrap(roster, hash);
    while (roster->hashes[at])
        at = wrap(roster, at + 1);
    roster->hashes[at] = hash;
    roster->members[at] = member;
}

static void grow(struct roster *roster)
{
    struct roster old = *roster;
    roster->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    roster->hashes = must_alloc(roster->capacity * sizeof *roster->hashes);
    roster->members = must_alloc(roster->capacity * sizeof(void *));
    for (size_t at = 0; at < old.capacity; at++)
        if (old.hashes[at])
            put(roster, old.hashes[at], old.members[at]);
    free(old.hashes);
    free(old.members);
}

void *roster_add(struct roster *roster, struct enrolled key, size_t size)
{
    size_t name_size = strlen(key.name) + 1;
    struct enrolled *member = must_alloc(size + name_size);
    *member = (struct enrolled){memcpy((char *)member + size, key.name, name_size), key.hash};
    if (2 * ++roster->count > roster->capacity)
        grow(roster);
    put(roster, key.hash, member);
    return member;
}

void roster_remove(struct roster *roster, struct enrolled *member)
{
    size_t hole = wrap(roster, member->hash);
    while (roster->hashes[hole] != member->hash || roster->members[hole] != member)
        hole = wrap(roster, hole + 1);
    /* A search stops at a hole, so whatever had to pass this position moves back. */
    for (size_t at = wrap(roster, hole + 1); roster->hashes[at]; at = wrap(roster, at + 1)) {
        if (wrap(roster, at - roster->hashes[at]) >= wrap(roster, at - hole)) {
            roster->hashes[hole] = roster->hashes[at];
            roster->members[hole] = roster->members[at];
            hole = at;
        }
    }
    roster->hashes[hole] = 0;
    roster->count--;
    free(member);
}

void roster_clear(struct roster *roster)
{
    for (size_t at = 0; at < roster->capacity; at++)
        if (roster->hashes[at])
            free(roster->members[at]);
    free(roster->hashes);
    free(roster->members);
    *roster = (struct roster){0};
}
