#include "common/protocol/wire.h"
#include "tests/unit/unit.h"
#include "worker/store/entry.h"

#define STATE                                                                                      \
    "\"state\": {\"tenant\": \"t\", \"manifest\": \"2.m\", \"revision\": 2, \"oldest\": 1, "       \
    "\"history_bytes\": 10, \"journal_bytes\": 20, \"disabled\": false, \"skills\": [\"xlsx\"]}"
#define JOB                                                                                        \
    "\"id\": \"j\", \"op\": \"delete\", \"fingerprint\": \"f\", \"sending\": \"1-0\", "            \
    "\"job\": {\"path\": \"a\"}, \"left_out\": [], \"result\": {\"status\": \"ok\"}"
#define NUMBER "\"entry\": 3, \"time\": 1700000000000"
#define PURGE "\"paths\": [\"a\"], \"uploads_only\": false, \"hashes\": [\"h\"], \"aliases\": []"

static void each_kind_of_entry_is_read_and_written_byte_for_byte(void **state)
{
    static const char *const stored[] = {
        "{" JOB ", " STATE ", \"chores\": {}, " NUMBER "}",
        "{" JOB ", " STATE ", \"chores\": {\"purge\": {" PURGE ", \"renamed\": [{\"path\": \"b\", "
        "\"first\": 1, \"last\": 2}], \"room\": \"3.r\"}, \"collect\": true, \"prune_from\": "
        "1}, " NUMBER "}",
        "{" JOB ", " STATE
        ", \"chores\": {\"skill\": {\"name\": \"s\", \"sha256\": \"h\"}}, " NUMBER "}",
        "{\"op\": \"abort\", " STATE ", " NUMBER "}",
        "{\"op\": \"end\", \"chores\": {\"end\": true}, " STATE ", " NUMBER "}",
    };
    for (size_t i = 0; i < COUNT_OF(stored); i++) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUFFER struct buffer expected = {0};
        AUTO_BUFFER struct buffer written = {0};
        struct entry entry;
        assert_int_equal(entry_decode(&entry, parse_json(&arena, stored[i])), 0);
        assert_int_equal(entry.number, 3);
        assert_int_equal(entry_has_chores(&entry), i != 0 && i != 3);
        wire_encode(&expected, entry.stored);
        wire_encode(&written, entry_encode(&arena, &entry));
        assert_bytes(&written, expected.data, expected.size);
    }
}

static void a_purge_need_not_list_renames(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct entry entry;
    const char *stored = "{" JOB ", " STATE ", \"chores\": {\"purge\": {" PURGE "}}}";
    assert_int_equal(entry_decode(&entry, parse_json(&arena, stored)), 0);
    assert_int_equal(entry.chores.purge->renamed_count, 0);
    assert_string_equal(value_str(value_at(entry.chores.purge->hashes, 0)), "h");
}

static void damage_is_refused(void **state)
{
    static const char *const damaged[] = {
        "[]",
        "{" JOB "}",
        "{\"state\": {\"revision\": 1, \"oldest\": 1}}",
        "{\"state\": {\"revision\": 0, \"oldest\": 2}}",
        "{\"state\": {\"revision\": 0, \"oldest\": 1, \"tenant\": \"../t\"}}",
        "{" STATE ", \"chores\": {\"purge\": {\"paths\": [1]}}}",
        "{" STATE ", \"chores\": {\"skill\": {}}}",
    };
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        AUTO_ARENA struct arena arena = {0};
        struct entry entry;
        assert_int_equal(entry_decode(&entry, parse_json(&arena, damaged[i])), -1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_entry_is_read_and_written_byte_for_byte),
        cmocka_unit_test(a_purge_need_not_list_renames),
        cmocka_unit_test(damage_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
