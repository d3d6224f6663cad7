/*
 * Finds members by name, as common/base/table.h does, for sets too large for the cache: it reads
 * one run of an array, and no member but the one that is sought. Start from {0}.
 */
#pragma once

#include "common/base/base.h"

/* The first field of a member. */
struct enrolled {
    const char *name;
    uint32_t hash;
};

struct roster {
    uint32_t *hashes; /* 0 marks a free position */
    struct enrolled **members;
    size_t count, capacity;
};

/* Describes a name, and starts to fetch the memory that looking it up will need. */
struct enrolled roster_key(const struct roster *roster, const char *name);
void roster_prefetch(const struct roster *roster, struct enrolled key);
void *roster_find(const struct roster *roster, struct enrolled key);
/* Returns a zeroed member of `size` bytes under a name that must be new. */
void *roster_add(struct roster *roster, struct enrolled key, size_t size);
/* Frees the member. */
void roster_remove(struct roster *roster, struct enrolled *member);
/* Frees every member. */
void roster_clear(struct roster *roster);
