/* What the golden vectors cannot show: defaults, sizes, fingerprints and damage. */
#include "tests/unit/unit.h"

#include "common/base/text.h"
#include "common/protocol/job.h"
#include "common/protocol/wire.h"

#define SNIPPET "'op': 'run', 'language': 'python', 'code': '1'"

enum { JOB_MB = 1 };

/* `fields` are the members of a JSON object, written with ' for ". */
static struct value *message(struct arena *arena, const char *fields)
{
    char *json = arena_printf(arena, "{'v': 1, 'id': 'j', 'conversation': 'c', %s}", fields);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return parse_json(arena, json);
}

static int decode(struct job *job, struct arena *arena, const struct value *map,
                  struct fault *fault)
{
    AUTO_BUFFER struct buffer bytes = {0};
    wire_encode(&bytes, map);
    const char *kept = arena_copy(arena, bytes.data, bytes.size);
    return job_decode(job, arena, kept, bytes.size, JOB_MB, fault);
}

static struct job valid(struct arena *arena, const char *fields)
{
    struct job job;
    struct fault fault;
    if (decode(&job, arena, message(arena, fields), &fault) < 0)
        fail_msg("%s", fault.message);
    return job;
}

static char *repeated(struct arena *arena, const char *piece, size_t count)
{
    char *text = arena_alloc(arena, strlen(piece) * count + 1);
    for (char *end = text; count; count--)
        end = stpcpy(end, piece);
    return text;
}

static bool is_same_job(const char *fields, const char *other)
{
    AUTO_ARENA struct arena arena = {0};
    struct job jobs[] = {valid(&arena, fields), valid(&arena, other)};
    char prints[2][DIGEST_SIZE];
    job_fingerprint(&jobs[0], prints[0]);
    job_fingerprint(&jobs[1], prints[1]);
    return same(prints[0], prints[1]);
}

static void names_have_an_alphabet_and_a_length(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    static const char *const bad[] = {"", ".", ".a", "a/b", "a b", "a\n", "é", "a*"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(job_is_name(bad[i]));
    assert_true(job_is_name("-Az09_.:"));
    assert_true(job_is_name(repeated(&arena, "x", 128)));
    assert_false(job_is_name(repeated(&arena, "x", 129)));
}

static void only_interactive_jobs_expire_by_default(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    assert_int_equal(valid(&arena, SNIPPET).max_wait_ms, 300000);
    assert_int_equal(valid(&arena, SNIPPET ", 'priority': 'batch'").max_wait_ms, JOB_NO_WAIT_LIMIT);
    assert_int_equal(valid(&arena, SNIPPET ", 'max_wait_ms': 0").max_wait_ms, 0);
    assert_int_equal(valid(&arena, SNIPPET ", 'max_wait_ms': 1e300").max_wait_ms, 1LL << 53);
}

static void explain_is_one_line_of_500_characters(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const char *fields =
        arena_printf(&arena, SNIPPET ", 'explain': '%s'", repeated(&arena, "東", 501));
    assert_string_equal(valid(&arena, fields).explain, repeated(&arena, "東", 500));
    assert_string_equal(valid(&arena, SNIPPET ", 'explain': 'a\\nb'").explain, "a b");
    assert_null(valid(&arena, SNIPPET ", 'explain': ''").explain);
}

static void a_run_that_does_not_commit_neither_waits_nor_is_journalled(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct job run = valid(&arena, SNIPPET), trial = valid(&arena, SNIPPET ", 'commit': false");
    struct job read = valid(&arena, "'op': 'list', 'commit': false");
    assert_true(job_is_journalled(&run) && job_takes_turn(&run));
    assert_false(job_is_journalled(&trial) || job_takes_turn(&trial));
    assert_true(!job_is_journalled(&read) && job_takes_turn(&read));
}

/* Stores hold these, so a field that is added must leave a job without it as it was. */
static void a_fingerprint_is_that_of_the_first_release(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    char print[DIGEST_SIZE];
    struct job job =
        valid(&arena, "'op': 'edit', 'path': 'a', 'old': 'b', 'new': 'c', 'all': true");
    job_fingerprint(&job, print);
    assert_string_equal(print, "f2374b43d8717b69162d7ff675c727370c6aa9b6119444c7b0b588e1f0ee2f3f");
    assert_false(
        is_same_job("'op': 'edit', 'path': 'a', 'old': 'b', 'new': 'c'",
                    "'op': 'edit', 'path': 'a', 'old': 'b', 'new': 'c', 'encoding': 'GBK'"));
}

static void a_fingerprint_follows_the_meaning(void **state)
{
    assert_true(is_same_job(SNIPPET, "'code': '1', 'language': 'python', 'op': 'run'"));
    assert_true(is_same_job(SNIPPET, SNIPPET ", 'trace': 't', 'args': null, 'unknown': 1"));
    assert_true(is_same_job("'op': 'download', 'path': 'a', 'offset': 2",
                            "'op': 'download', 'path': '/sandbox/a', 'offset': 2.0"));
    assert_false(is_same_job(SNIPPET ", 'args': ['a', 'b']", SNIPPET ", 'args': ['ab']"));
    assert_false(is_same_job("'op': 'run', 'path': 'a'", "'op': 'download', 'path': 'a'"));
}

static void an_oversized_job_can_still_be_answered(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *map = value_new(&arena, VALUE_MAP);
    value_set_str(map, "stdin", repeated(&arena, "x", MB));
    value_merge(map, message(&arena, SNIPPET ", 'reply_to': 'r'"));
    struct job job;
    struct fault fault;
    assert_int_equal(decode(&job, &arena, map, &fault), -1);
    assert_string_equal(fault.code, "too_large");
    assert_string_equal(job.id, "j");
    assert_string_equal(job.reply_to, "r");
}

static void arguments_are_bounded_in_count_and_bytes(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const char *lists[] = {
        arena_printf(&arena, SNIPPET ", 'args': [%s'']", repeated(&arena, "'',", 4096)),
        arena_printf(&arena, SNIPPET ", 'args': ['%s']", repeated(&arena, "x", 100 * KB)),
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct job job;
        struct fault fault;
        assert_int_equal(decode(&job, &arena, message(&arena, lists[i]), &fault), -1);
        assert_string_equal(fault.code, "too_large");
    }
}

static void warnings_are_few_and_inert(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *map = message(&arena, SNIPPET);
    for (int i = 0; i < 100; i++)
        value_set_int(map, arena_printf(&arena, "\x1b\xff%d", i), i);
    struct job job;
    struct fault fault;
    assert_int_equal(decode(&job, &arena, map, &fault), 0);
    assert_int_equal(value_count(job.warnings), 20);
    assert_contains(value_str(value_at(job.warnings, 0)), "\"\\x1b\\xff0\"");
}

static void a_damaged_job_is_understood_or_refused_in_valid_text(void **state)
{
    AUTO_ARENA struct arena outer = {0};
    AUTO_BUFFER struct buffer whole = {0};
    wire_encode(&whole, message(&outer, SNIPPET ", 'path': 'é/a.py', 'args': ['x'], "
                                                "'limits': {'timeout_ms': 900}"));
    int refused = 0;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_FREE char *bytes = memcpy(must_alloc(whole.size), whole.data, whole.size);
        for (size_t left = 1 + random_below(2); left; left--)
            bytes[random_below(whole.size)] = (char)random_below(256);
        struct job job;
        struct fault fault;
        if (job_decode(&job, &arena, bytes, whole.size, JOB_MB, &fault) == 0) {
            assert_true(job_is_name(job.id) && job_is_name(job.conversation));
            continue;
        }
        refused++;
        assert_string_equal(fault_status(fault.code), "rejected");
        assert_true(*fault.message && text_is_valid(fault.message, strlen(fault.message)));
    }
    assert_in_range(refused, 1, ROUNDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_have_an_alphabet_and_a_length),
        cmocka_unit_test(only_interactive_jobs_expire_by_default),
        cmocka_unit_test(explain_is_one_line_of_500_characters),
        cmocka_unit_test(a_run_that_does_not_commit_neither_waits_nor_is_journalled),
        cmocka_unit_test(a_fingerprint_is_that_of_the_first_release),
        cmocka_unit_test(a_fingerprint_follows_the_meaning),
        cmocka_unit_test(an_oversized_job_can_still_be_answered),
        cmocka_unit_test(arguments_are_bounded_in_count_and_bytes),
        cmocka_unit_test(warnings_are_few_and_inert),
        cmocka_unit_test(a_damaged_job_is_understood_or_refused_in_valid_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
