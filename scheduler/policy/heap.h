/*
 * A priority queue whose members can change rank or leave. It is a heap with the ranks inline,
 * because a search tree's walk over thousands of scattered members misses the cache at each step.
 */
#pragma once

#include "common/base/base.h"

/* Compared field by field; the lowest goes first. */
struct rank {
    int64_t major, minor;
    uint64_t serial;
};

/* Embedded in a member. Start from {0}. */
struct heap_place {
    uint32_t number; /* 0 while it is not in the heap */
};

#define OWNER_OF(place, type, field) ((type *)((char *)(place)-offsetof(type, field)))

/* Start from {0}. */
struct heap {
    struct heap_entry *entries;
    /* By a member's number, so that moving it in the heap does not touch its own memory. */
    uint32_t *positions;
    struct heap_place **places;
    uint32_t count, capacity;
};

/* Adds a member or moves it. */
void heap_set(struct heap *heap, struct heap_place *place, struct rank rank);
/* Does nothing if it is not in the heap. */
void heap_remove(struct heap *heap, struct heap_place *place);
/* NULL if the heap is empty. */
struct heap_place *heap_first(const struct heap *heap);
/* The rank of the first member. There must be one. */
struct rank heap_lowest(const struct heap *heap);
void heap_destroy(struct heap *heap);
