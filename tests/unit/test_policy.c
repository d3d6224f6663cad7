#include "tests/unit/unit.h"

#include "scheduler/policy/policy.h"

#define MS ((int64_t)1000)
#define SECOND (1000 * MS)

static struct arena arena;
static struct policy policy;
static int64_t now;

static int set_up(void **state)
{
    policy_init(&policy);
    now = SECOND;
    return 0;
}

static int tear_down(void **state)
{
    policy_destroy(&policy);
    arena_free(&arena);
    return 0;
}

static struct ticket *new_ticket(enum priority priority)
{
    struct ticket *ticket = arena_alloc(&arena, sizeof *ticket);
    *ticket = (struct ticket){
        .priority = priority, .takes_turn = true, .expires_us = POLICY_NEVER, .bytes = 10};
    return ticket;
}

static struct ticket *enter(struct ticket *ticket, const char *conversation, const char *tenant)
{
    static int serial;
    policy_add(&policy, ticket, conversation ? conversation : arena_printf(&arena, "#%d", serial++),
               tenant, now);
    return ticket;
}

/* Without a conversation, the ticket gets one of its own. */
static struct ticket *add(const char *conversation, const char *tenant, enum priority priority)
{
    return enter(new_ticket(priority), conversation, tenant);
}

static struct ticket *start(enum lane lane)
{
    struct ticket *ticket = policy_next(&policy, lane, now);
    if (ticket)
        policy_start(&policy, ticket, now);
    return ticket;
}

static void finish(struct ticket *ticket, int64_t took)
{
    now += took;
    policy_remove(&policy, ticket, now);
}

/* A tenant that always has jobs waiting, each of which takes the same time. */
struct load {
    const char *tenant;
    enum priority priority;
    int64_t takes, used;
};

static void begin_load(const struct load *load)
{
    for (int i = 0; i < 3; i++)
        add(NULL, load->tenant, load->priority);
}

/* Serves one slot for a while, and counts in `used` the time that each load got. */
static void serve(struct load *loads, size_t count, int64_t duration)
{
    for (size_t i = 0; i < count; i++)
        loads[i].used = 0;
    for (int64_t end = now + duration; now < end;) {
        struct ticket *ticket = start(LANE_WORKER);
        struct load *load = loads;
        while (load < loads + count - 1 && !same(load->tenant, ticket->tenant->name))
            load++;
        load->used += load->takes;
        finish(ticket, load->takes);
        add(NULL, load->tenant, load->priority);
    }
}

static void a_conversation_goes_in_order_across_lanes(void **state)
{
    struct ticket *run = add("c", "t", PRIORITY_INTERACTIVE);
    struct ticket *read = new_ticket(PRIORITY_INTERACTIVE);
    read->lane = LANE_CLERK;
    enter(read, "c", "t");
    assert_null(start(LANE_CLERK));
    assert_ptr_equal(start(LANE_WORKER), run);
    assert_null(start(LANE_CLERK));
    finish(run, MS);
    assert_null(start(LANE_WORKER));
    assert_ptr_equal(start(LANE_CLERK), read);
}

static void a_job_out_of_turn_neither_waits_nor_blocks(void **state)
{
    struct ticket *first = add("c", "t", PRIORITY_INTERACTIVE);
    struct ticket *trial = new_ticket(PRIORITY_INTERACTIVE);
    trial->takes_turn = false;
    enter(trial, "c", "t");
    struct ticket *last = add("c", "t", PRIORITY_INTERACTIVE);
    assert_ptr_equal(start(LANE_WORKER), first);
    assert_ptr_equal(start(LANE_WORKER), trial);
    finish(first, MS);
    assert_ptr_equal(start(LANE_WORKER), last);
}

static void interactive_jobs_go_before_batch(void **state)
{
    struct ticket *batch = add(NULL, "a", PRIORITY_BATCH);
    struct ticket *live = add(NULL, "b", PRIORITY_INTERACTIVE);
    assert_ptr_equal(start(LANE_WORKER), live);
    assert_ptr_equal(start(LANE_WORKER), batch);
}

static void a_batch_job_is_urgent_only_while_an_interactive_one_waits_behind_it(void **state)
{
    struct ticket *other = add(NULL, "t", PRIORITY_BATCH), *ahead = add("c", "t", PRIORITY_BATCH);
    struct ticket *behind = add("c", "t", PRIORITY_INTERACTIVE);
    assert_ptr_equal(policy_next(&policy, LANE_WORKER, now), ahead);
    finish(behind, 0);
    assert_ptr_equal(start(LANE_WORKER), other);
    assert_ptr_equal(start(LANE_WORKER), ahead);
}

static void batch_work_gets_about_a_tenth_of_a_busy_slot(void **state)
{
    struct load loads[] = {{"live", PRIORITY_INTERACTIVE, 100 * MS},
                           {"night", PRIORITY_BATCH, SECOND}};
    begin_load(&loads[0]);
    begin_load(&loads[1]);
    serve(loads, 2, 200 * SECOND);
    assert_in_range(loads[1].used, 15 * SECOND, 25 * SECOND);
}

static void tenants_share_by_time_not_by_count(void **state)
{
    struct load loads[] = {{"short", PRIORITY_INTERACTIVE, 10 * MS},
                           {"middle", PRIORITY_INTERACTIVE, 170 * MS},
                           {"long", PRIORITY_INTERACTIVE, SECOND}};
    for (size_t i = 0; i < COUNT_OF(loads); i++)
        begin_load(&loads[i]);
    serve(loads, COUNT_OF(loads), 60 * SECOND);
    for (size_t i = 0; i < COUNT_OF(loads); i++)
        assert_in_range(loads[i].used, 19 * SECOND, 21 * SECOND);
}

static void a_newcomer_gets_its_share_and_no_credit_for_the_past(void **state)
{
    struct load loads[] = {{"old", PRIORITY_INTERACTIVE, 100 * MS},
                           {"new", PRIORITY_INTERACTIVE, 100 * MS}};
    begin_load(&loads[0]);
    serve(loads, 1, 100 * SECOND);
    begin_load(&loads[1]);
    serve(loads, 2, 10 * SECOND);
    assert_in_range(loads[1].used, 4800 * MS, 5200 * MS);
}

static void the_tenant_with_the_fewest_slots_goes_next(void **state)
{
    for (int i = 0; i < 1000; i++)
        add(NULL, "flood", PRIORITY_INTERACTIVE);
    start(LANE_WORKER);
    struct ticket *lone = add(NULL, "quiet", PRIORITY_INTERACTIVE);
    assert_int_equal(policy_tenant_waiting(&policy, "flood"), 999);
    assert_ptr_equal(start(LANE_WORKER), lone);
}

static void a_retry_goes_first_and_keeps_its_turn_unless_it_gives_it_up(void **state)
{
    struct ticket *lost = add("c", "t", PRIORITY_INTERACTIVE);
    struct ticket *next = add("c", "t", PRIORITY_INTERACTIVE);
    struct ticket *other = add(NULL, "t", PRIORITY_INTERACTIVE);
    policy_requeue(&policy, start(LANE_WORKER), LANE_WORKER, true, now);
    assert_ptr_equal(start(LANE_WORKER), lost);
    assert_ptr_equal(start(LANE_WORKER), other);
    assert_null(start(LANE_WORKER));
    policy_requeue(&policy, lost, LANE_CLERK, false, now);
    assert_ptr_equal(start(LANE_WORKER), next);
    assert_ptr_equal(start(LANE_CLERK), lost);
}

static void only_waiting_jobs_expire_and_the_soonest_first(void **state)
{
    static const int64_t times[] = {10, 30, 20};
    struct ticket *tickets[3];
    for (size_t i = 0; i < 3; i++) {
        tickets[i] = new_ticket(PRIORITY_INTERACTIVE);
        tickets[i]->expires_us = now + times[i];
        enter(tickets[i], "c", "t");
    }
    assert_ptr_equal(policy_first_expiry(&policy), tickets[0]);
    policy_requeue(&policy, start(LANE_WORKER), LANE_WORKER, true, now);
    assert_ptr_equal(policy_first_expiry(&policy), tickets[2]);
    finish(tickets[2], 0);
    finish(tickets[1], 0);
    assert_null(policy_first_expiry(&policy));
}

static void idle_tenants_are_forgotten(void **state)
{
    for (int i = 0; i < 100; i++)
        finish(add(NULL, arena_printf(&arena, "t%d", i), PRIORITY_BATCH), 0);
    finish(add(NULL, "last", PRIORITY_BATCH), 61 * SECOND);
    assert_int_equal(HASH_COUNT(policy.tenants), 1);
    assert_null(policy.lines);
}

/* The plainest statement of the order: per conversation a list, of which only the first may run. */
enum { CHATS = 6, DEPTH = 5 };
struct chat {
    struct ticket *tickets[DEPTH];
    size_t count;
    bool running;
};

static void start_and_compare(struct chat *chats, enum lane lane)
{
    const struct ticket *ticket = start(lane);
    bool any_ready = false, chose_ready = false;
    for (struct chat *chat = chats; chat < chats + CHATS; chat++) {
        if (!chat->count || chat->running || chat->tickets[0]->lane != lane)
            continue;
        any_ready = true;
        chat->running = ticket == chat->tickets[0];
        chose_ready |= chat->running;
    }
    assert_true(ticket ? chose_ready : !any_ready);
}

static void drop(struct chat *chat, size_t index)
{
    finish(chat->tickets[index], (int64_t)random_below(500) * MS);
    chat->running &= index > 0;
    memmove(chat->tickets + index, chat->tickets + index + 1,
            (--chat->count - index) * sizeof *chat->tickets);
}

static void take_random_step(struct chat *chats)
{
    size_t index = random_below(CHATS), step = random_below(6);
    struct chat *chat = &chats[index];
    if (step < 2 && chat->count < DEPTH) {
        struct ticket *ticket = new_ticket(random_below(PRIORITY_COUNT));
        ticket->lane = random_below(LANE_COUNT);
        chat->tickets[chat->count++] = enter(ticket, arena_printf(&arena, "c%zu", index),
                                             arena_printf(&arena, "t%zu", index % 3));
    } else if (step < 4 && chat->count) {
        drop(chat, random_below(chat->count));
    } else if (step == 4 && chat->running) {
        policy_requeue(&policy, chat->tickets[0], random_below(LANE_COUNT), true, now);
        chat->running = false;
    } else {
        start_and_compare(chats, random_below(LANE_COUNT));
    }
}

static void any_history_keeps_the_order_and_leaves_no_slot_idle(void **state)
{
    struct chat chats[CHATS] = {0};
    for (int round = 0; round < ROUNDS * 10; round++) {
        take_random_step(chats);
        size_t held = 0, running = 0;
        for (size_t i = 0; i < CHATS; i++) {
            held += chats[i].count;
            running += chats[i].running;
        }
        assert_int_equal(policy.waiting, held - running);
        assert_int_equal(policy.bytes, held * 10);
    }
}

static struct ticket *add_capped(enum priority priority, enum lane lane)
{
    struct ticket *ticket = new_ticket(priority);
    ticket->lane = lane;
    ticket->most_workers = 2;
    return enter(ticket, NULL, "capped");
}

static void a_cap_counts_the_workers_of_both_priorities_and_no_clerk(void **state)
{
    struct ticket *first = add_capped(PRIORITY_INTERACTIVE, LANE_WORKER);
    struct ticket *second = add_capped(PRIORITY_BATCH, LANE_WORKER);
    struct ticket *third = add_capped(PRIORITY_BATCH, LANE_WORKER);
    assert_ptr_equal(start(LANE_WORKER), first);
    assert_ptr_equal(start(LANE_WORKER), second);
    struct ticket *urgent = add_capped(PRIORITY_INTERACTIVE, LANE_WORKER);
    struct ticket *listing = add_capped(PRIORITY_INTERACTIVE, LANE_CLERK);
    struct ticket *other = add(NULL, "other", PRIORITY_BATCH);
    assert_true(policy_is_held(third) && policy_is_held(urgent));
    assert_false(policy_is_held(listing) || policy_is_held(other));
    assert_ptr_equal(start(LANE_CLERK), listing);
    assert_ptr_equal(start(LANE_WORKER), other);
    finish(listing, MS);
    assert_null(start(LANE_WORKER));
    finish(second, MS);
    assert_ptr_equal(start(LANE_WORKER), urgent);
    assert_null(start(LANE_WORKER));
    policy_requeue(&policy, first, LANE_CLERK, false, now);
    assert_ptr_equal(start(LANE_WORKER), third);
}

static void a_tenant_that_is_found_over_its_cap_waits_until_it_is_below(void **state)
{
    struct ticket *found[3];
    for (size_t i = 0; i < COUNT_OF(found); i++)
        policy_start(&policy, found[i] = add_capped(PRIORITY_INTERACTIVE, LANE_WORKER), now);
    struct ticket *next = add_capped(PRIORITY_INTERACTIVE, LANE_WORKER);
    finish(found[0], MS);
    assert_null(start(LANE_WORKER));
    finish(found[1], MS);
    assert_ptr_equal(start(LANE_WORKER), next);
}

static void held_batch_work_is_not_starved_by_further_arrivals(void **state)
{
    struct ticket *batch = add_capped(PRIORITY_BATCH, LANE_WORKER), *running = NULL;
    for (int i = 0; i < 3; i++) {
        add_capped(PRIORITY_INTERACTIVE, LANE_WORKER);
        running = i < 2 ? start(LANE_WORKER) : running;
    }
    now += 60 * SECOND;
    add_capped(PRIORITY_BATCH, LANE_WORKER);
    finish(running, MS);
    assert_ptr_equal(start(LANE_WORKER), batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_conversation_goes_in_order_across_lanes, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_job_out_of_turn_neither_waits_nor_blocks, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(interactive_jobs_go_before_batch, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_batch_job_is_urgent_only_while_an_interactive_one_waits_behind_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(batch_work_gets_about_a_tenth_of_a_busy_slot, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(tenants_share_by_time_not_by_count, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_newcomer_gets_its_share_and_no_credit_for_the_past,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_tenant_with_the_fewest_slots_goes_next, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_retry_goes_first_and_keeps_its_turn_unless_it_gives_it_up,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_waiting_jobs_expire_and_the_soonest_first, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(idle_tenants_are_forgotten, set_up, tear_down),
        cmocka_unit_test_setup_teardown(any_history_keeps_the_order_and_leaves_no_slot_idle, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_cap_counts_the_workers_of_both_priorities_and_no_clerk,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_tenant_that_is_found_over_its_cap_waits_until_it_is_below,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(held_batch_work_is_not_starved_by_further_arrivals, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
