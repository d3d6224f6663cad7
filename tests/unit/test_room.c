#include "tests/unit/unit.h"

#include "scheduler/policy/room.h"

/* A tenant that holds nothing asks until it is refused. Returns what it got. */
static int64_t take_all(struct room *room, int64_t amount)
{
    room->held = 0;
    while (room_ask(*room, amount) == ROOM_GRANTED) {
        room->held += amount - room_excused(room->size, amount);
        room->used += amount - room_excused(room->size, amount);
    }
    int64_t held = room->held;
    room->held = 0;
    return held;
}

static void a_lone_tenant_gets_half_and_leaves_a_fifth(void **state)
{
    for (int64_t amount = KB; amount <= 128 * MB; amount = amount * 3 / 2) {
        struct room room = {.size = 512 * MB};
        assert_in_range(take_all(&room, amount), room.size / 2, room.size - room.size / 5);
    }
}

static void seven_greedy_tenants_leave_room_for_an_upload_like_theirs(void **state)
{
    struct room room = {.size = 512 * MB};
    for (int i = 0; i < 7; i++)
        assert_true(take_all(&room, 24 * MB) > 0);
    assert_int_equal(room_ask(room, 24 * MB), ROOM_GRANTED);
}

static void no_number_of_large_jobs_shuts_out_a_smaller_one(void **state)
{
    for (int64_t amount = MB; amount <= 1024 * MB; amount *= 2) {
        struct room room = {.size = 512 * MB};
        for (int i = 0; i < 1000; i++)
            take_all(&room, amount);
        assert_true(room.used < room.size);
        assert_int_equal(room_ask(room, MB / 4), ROOM_GRANTED);
    }
}

static void tenants_with_one_job_each_fill_the_count(void **state)
{
    for (int64_t size = 1; size <= 100; size++) {
        for (int64_t used = 0; used < size; used++)
            assert_int_equal(room_ask((struct room){size, used, 0}, 1), ROOM_GRANTED);
        assert_int_equal(room_ask((struct room){size, size, 0}, 1), ROOM_FULL);
    }
}

static void one_tenant_never_takes_the_last_place(void **state)
{
    for (int64_t size = 2; size <= 3000; size++) {
        struct room room = {.size = size};
        assert_in_range(take_all(&room, 1), size / 2, size - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_tenant_gets_half_and_leaves_a_fifth),
        cmocka_unit_test(seven_greedy_tenants_leave_room_for_an_upload_like_theirs),
        cmocka_unit_test(no_number_of_large_jobs_shuts_out_a_smaller_one),
        cmocka_unit_test(tenants_with_one_job_each_fill_the_count),
        cmocka_unit_test(one_tenant_never_takes_the_last_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
