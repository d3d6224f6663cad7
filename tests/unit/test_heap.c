#include "scheduler/policy/heap.h"
#include "tests/unit/unit.h"

enum { MEMBERS = 300, STEPS = 30000 };

static void the_first_is_the_lowest_after_any_history(void **state)
{
    struct heap heap = {0};
    struct heap_place places[MEMBERS] = {0};
    int64_t keys[MEMBERS] = {0}; /* the three fields as digits; 0 while absent */
    for (int step = 0; step < STEPS; step++) {
        struct heap_place *first = heap_first(&heap);
        size_t at =
            first && random_below(4) == 0 ? (size_t)(first - places) : random_below(MEMBERS);
        struct rank rank = {(int64_t)random_below(9) + 1, (int64_t)random_below(10), at};
        keys[at] = random_below(3) ? (rank.major * 10 + rank.minor) * MEMBERS + (int64_t)at : 0;
        if (keys[at])
            heap_set(&heap, &places[at], rank);
        else
            heap_remove(&heap, &places[at]);
        const struct heap_place *lowest = NULL;
        for (size_t i = 0; i < MEMBERS; i++)
            if (keys[i] && (!lowest || keys[i] < keys[lowest - places]))
                lowest = &places[i];
        assert_ptr_equal(heap_first(&heap), lowest);
    }
    heap_destroy(&heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_is_the_lowest_after_any_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
