#include "scheduler/sendings.h"
#include "tests/unit/unit.h"

static struct queued *add(struct table *sendings, const char *conversation, const char *id)
{
    struct queued *queued = must_alloc(sizeof *queued);
    queued->job = (struct job){.id = id, .conversation = conversation};
    sendings_add(sendings, queued);
    return queued;
}

static void drop(struct table *sendings, struct queued *queued)
{
    sendings_remove(sendings, queued);
    free(queued);
}

static void a_job_is_found_within_its_conversation(void **state)
{
    AUTO_TABLE struct table sendings = {0};
    struct queued *first = add(&sendings, "c", "j"), *second = add(&sendings, "c", "j");
    assert_ptr_equal(sendings_find(&sendings, "c", "j"), first);
    assert_null(sendings_find(&sendings, "c", "k"));
    assert_null(sendings_find(&sendings, "d", "j"));
    drop(&sendings, first);
    assert_ptr_equal(sendings_find(&sendings, "c", "j"), second);
    drop(&sendings, second);
    assert_int_equal(table_count(&sendings), 0);
}

static void the_order_holds_whichever_sending_ends(void **state)
{
    for (int gone = 0; gone < 3; gone++) {
        AUTO_TABLE struct table sendings = {0};
        struct queued *all[4];
        for (int i = 0; i < 3; i++)
            all[i] = add(&sendings, "c", "j");
        drop(&sendings, all[gone]);
        all[3] = add(&sendings, "c", "j");
        for (int i = 0; i < 4; i++) {
            if (i == gone)
                continue;
            assert_ptr_equal(sendings_find(&sendings, "c", "j"), all[i]);
            assert_null(all[i]->earlier);
            drop(&sendings, all[i]);
        }
        assert_null(sendings_find(&sendings, "c", "j"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_found_within_its_conversation),
        cmocka_unit_test(the_order_holds_whichever_sending_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
