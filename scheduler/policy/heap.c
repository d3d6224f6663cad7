#include "scheduler/policy/heap.h"

#include <stdlib.h>

enum { CHILDREN = 4, FIRST_CAPACITY = 16 };

/* Beyond `count`, the heap holds the numbers that are free. */
struct ranked {
    struct rank rank;
    uint32_t number;
};

static bool precedes(const struct ranked *a, const struct ranked *b)
{
    if (a->rank.major != b->rank.major)
        return a->rank.major < b->rank.major;
    if (a->rank.minor != b->rank.minor)
        return a->rank.minor < b->rank.minor;
    return a->rank.serial < b->rank.serial;
}

static void put(struct heap *heap, size_t at, const struct ranked *member)
{
    heap->heap[at] = *member;
    heap->positions[member->number] = (uint32_t)at;
}

static size_t first_child(const struct heap *heap, size_t parent)
{
    size_t eldest = parent * CHILDREN + 1, first = eldest;
    for (size_t at = eldest + 1; at < eldest + CHILDREN && at < heap->count; at++)
        if (precedes(&heap->heap[at], &heap->heap[first]))
            first = at;
    return first;
}

/* Moves the hole at `at` to where `member` belongs, and fills it. */
static void settle(struct heap *heap, size_t at, struct ranked member)
{
    while (at > 0 && precedes(&member, &heap->heap[(at - 1) / CHILDREN])) {
        put(heap, at, &heap->heap[(at - 1) / CHILDREN]);
        at = (at - 1) / CHILDREN;
    }
    for (size_t child;
         (child = first_child(heap, at)) < heap->count && precedes(&heap->heap[child], &member);
         at = child)
        put(heap, at, &heap->heap[child]);
    put(heap, at, &member);
}

static void grow(struct heap *heap)
{
    heap->capacity = heap->capacity ? 2 * heap->capacity : FIRST_CAPACITY;
    size_t numbers = (size_t)heap->capacity + 1;
    heap->heap = must_resize(heap->heap, heap->capacity * sizeof *heap->heap);
    heap->positions = must_resize(heap->positions, numbers * sizeof *heap->positions);
    heap->places = must_resize(heap->places, numbers * sizeof(void *));
    for (uint32_t at = heap->count; at < heap->capacity; at++)
        heap->heap[at].number = at + 1;
}

void heap_set(struct heap *heap, struct place *place, struct rank rank)
{
    if (!place->number) {
        if (heap->count == heap->capacity)
            grow(heap);
        place->number = heap->heap[heap->count].number;
        heap->places[place->number] = place;
        heap->positions[place->number] = heap->count++;
    }
    settle(heap, heap->positions[place->number], (struct ranked){rank, place->number});
}

void heap_remove(struct heap *heap, struct place *place)
{
    if (!place->number)
        return;
    uint32_t at = heap->positions[place->number];
    if (at != --heap->count)
        settle(heap, at, heap->heap[heap->count]);
    heap->heap[heap->count].number = place->number;
    place->number = 0;
}

struct place *heap_first(const struct heap *heap)
{
    return heap->count ? heap->places[heap->heap[0].number] : NULL;
}

struct rank heap_lowest(const struct heap *heap)
{
    return heap->heap[0].rank;
}

void heap_destroy(struct heap *heap)
{
    free(heap->heap);
    free(heap->positions);
    free(heap->places);
    *heap = (struct heap){0};
}
