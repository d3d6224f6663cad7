#include "scheduler/policy/heap.h"

#include <stdlib.h>

enum { CHILDREN = 4, FIRST_CAPACITY = 16 };

/* Beyond `count`, the entries hold the numbers that are free. */
struct heap_entry {
    struct rank rank;
    uint32_t number;
};

static bool precedes(const struct heap_entry *a, const struct heap_entry *b)
{
    if (a->rank.major != b->rank.major)
        return a->rank.major < b->rank.major;
    if (a->rank.minor != b->rank.minor)
        return a->rank.minor < b->rank.minor;
    return a->rank.serial < b->rank.serial;
}

static void put(struct heap *heap, size_t at, const struct heap_entry *member)
{
    heap->entries[at] = *member;
    heap->positions[member->number] = (uint32_t)at;
}

static size_t first_child(const struct heap *heap, size_t parent)
{
    size_t eldest = parent * CHILDREN + 1, first = eldest;
    for (size_t at = eldest + 1; at < eldest + CHILDREN && at < heap->count; at++)
        if (precedes(&heap->entries[at], &heap->entries[first]))
            first = at;
    return first;
}

/* Moves the hole at `at` to where `member` belongs, and fills it. */
static void settle(struct heap *heap, size_t at, struct heap_entry member)
{
    while (at > 0 && precedes(&member, &heap->entries[(at - 1) / CHILDREN])) {
        put(heap, at, &heap->entries[(at - 1) / CHILDREN]);
        at = (at - 1) / CHILDREN;
    }
    for (size_t child;
         (child = first_child(heap, at)) < heap->count && precedes(&heap->entries[child], &member);
         at = child)
        put(heap, at, &heap->entries[child]);
    put(heap, at, &member);
}

static void grow(struct heap *heap)
{
    heap->capacity = heap->capacity ? 2 * heap->capacity : FIRST_CAPACITY;
    size_t numbers = (size_t)heap->capacity + 1;
    heap->entries = must_resize(heap->entries, heap->capacity * sizeof *heap->entries);
    heap->positions = must_resize(heap->positions, numbers * sizeof *heap->positions);
    heap->places = must_resize(heap->places, numbers * sizeof(void *));
    for (uint32_t at = heap->count; at < heap->capacity; at++)
        heap->entries[at].number = at + 1;
}

void heap_set(struct heap *heap, struct heap_place *place, struct rank rank)
{
    if (!place->number) {
        if (heap->count == heap->capacity)
            grow(heap);
        place->number = heap->entries[heap->count].number;
        heap->places[place->number] = place;
        heap->positions[place->number] = heap->count++;
    }
    settle(heap, heap->positions[place->number], (struct heap_entry){rank, place->number});
}

void heap_remove(struct heap *heap, struct heap_place *place)
{
    if (!place->number)
        return;
    uint32_t at = heap->positions[place->number];
    if (at != --heap->count)
        settle(heap, at, heap->entries[heap->count]);
    heap->entries[heap->count].number = place->number;
    place->number = 0;
}

struct heap_place *heap_first(const struct heap *heap)
{
    return heap->count ? heap->places[heap->entries[0].number] : NULL;
}

struct rank heap_lowest(const struct heap *heap)
{
    return heap->entries[0].rank;
}

void heap_destroy(struct heap *heap)
{
    free(heap->entries);
    free(heap->positions);
    free(heap->places);
    *heap = (struct heap){0};
}
