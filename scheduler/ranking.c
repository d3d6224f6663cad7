#include "scheduler/ranking.h"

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

static void put(struct ranking *ranking, size_t at, const struct ranked *member)
{
    ranking->heap[at] = *member;
    ranking->positions[member->number] = (uint32_t)at;
}

static size_t first_child(const struct ranking *ranking, size_t parent)
{
    size_t eldest = parent * CHILDREN + 1, first = eldest;
    for (size_t at = eldest + 1; at < eldest + CHILDREN && at < ranking->count; at++)
        if (precedes(&ranking->heap[at], &ranking->heap[first]))
            first = at;
    return first;
}

/* Moves the hole at `at` to where `member` belongs, and fills it. */
static void settle(struct ranking *ranking, size_t at, struct ranked member)
{
    while (at > 0 && precedes(&member, &ranking->heap[(at - 1) / CHILDREN])) {
        put(ranking, at, &ranking->heap[(at - 1) / CHILDREN]);
        at = (at - 1) / CHILDREN;
    }
    for (size_t child; (child = first_child(ranking, at)) < ranking->count &&
                       precedes(&ranking->heap[child], &member);
         at = child)
        put(ranking, at, &ranking->heap[child]);
    put(ranking, at, &member);
}

static void grow(struct ranking *ranking)
{
    ranking->capacity = ranking->capacity ? 2 * ranking->capacity : FIRST_CAPACITY;
    size_t numbers = (size_t)ranking->capacity + 1;
    ranking->heap = must_resize(ranking->heap, ranking->capacity * sizeof *ranking->heap);
    ranking->positions = must_resize(ranking->positions, numbers * sizeof *ranking->positions);
    ranking->places = must_resize(ranking->places, numbers * sizeof(void *));
    for (uint32_t at = ranking->count; at < ranking->capacity; at++)
        ranking->heap[at].number = at + 1;
}

void ranking_set(struct ranking *ranking, struct place *place, struct rank rank)
{
    if (!place->number) {
        if (ranking->count == ranking->capacity)
            grow(ranking);
        place->number = ranking->heap[ranking->count].number;
        ranking->places[place->number] = place;
        ranking->positions[place->number] = ranking->count++;
    }
    settle(ranking, ranking->positions[place->number], (struct ranked){rank, place->number});
}

void ranking_remove(struct ranking *ranking, struct place *place)
{
    if (!place->number)
        return;
    uint32_t at = ranking->positions[place->number];
    if (at != --ranking->count)
        settle(ranking, at, ranking->heap[ranking->count]);
    ranking->heap[ranking->count].number = place->number;
    place->number = 0;
}

struct place *ranking_first(const struct ranking *ranking)
{
    return ranking->count ? ranking->places[ranking->heap[0].number] : NULL;
}

struct rank ranking_lowest(const struct ranking *ranking)
{
    return ranking->heap[0].rank;
}

void ranking_destroy(struct ranking *ranking)
{
    free(ranking->heap);
    free(ranking->positions);
    free(ranking->places);
    *ranking = (struct ranking){0};
}
