#include "scheduler/policy/heap.h"
#include "scheduler/policy/roster.h"
#include "tests/unit/unit.h"

enum { MEMBERS = 300, STEPS = 30000 };

static void the_first_is_the_lowest_after_any_history(void **state)
{
    struct heap heap = {0};
    struct place places[MEMBERS] = {0};
    int64_t keys[MEMBERS] = {0}; /* the three fields as digits; 0 while absent */
    for (int step = 0; step < STEPS; step++) {
        struct place *first = heap_first(&heap);
        size_t at =
            first && random_below(4) == 0 ? (size_t)(first - places) : random_below(MEMBERS);
        struct rank rank = {(int64_t)random_below(9) + 1, (int64_t)random_below(10), at};
        keys[at] = random_below(3) ? (rank.major * 10 + rank.minor) * MEMBERS + (int64_t)at : 0;
        if (keys[at])
            heap_set(&heap, &places[at], rank);
        else
            heap_remove(&heap, &places[at]);
        const struct place *lowest = NULL;
        for (size_t i = 0; i < MEMBERS; i++)
            if (keys[i] && (!lowest || keys[i] < keys[lowest - places]))
                lowest = &places[i];
        assert_ptr_equal(heap_first(&heap), lowest);
    }
    heap_destroy(&heap);
}

static void a_roster_finds_exactly_its_members_after_any_history(void **state)
{
    struct roster roster = {0};
    struct enrolled *members[MEMBERS] = {0};
    for (int step = 0; step < STEPS; step++) {
        size_t at = random_below(MEMBERS);
        AUTO_FREE char *name = must_format("name-%zu", at);
        struct enrolled key = roster_key(&roster, name);
        /* Equal hashes, and runs that wrap round the end of the array. */
        if (at % 4 == 0)
            key.hash = UINT32_MAX - (uint32_t)(at % 5);
        assert_ptr_equal(roster_find(&roster, key), members[at]);
        if (members[at])
            roster_remove(&roster, members[at]);
        members[at] = members[at] ? NULL : roster_add(&roster, key, sizeof key);
    }
    roster_clear(&roster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_is_the_lowest_after_any_history),
        cmocka_unit_test(a_roster_finds_exactly_its_members_after_any_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
