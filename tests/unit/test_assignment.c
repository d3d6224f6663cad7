/* The messages between the scheduler, the scripts and a node. Their keys are released. */
#include "tests/unit/unit.h"

#include "common/protocol/assignment.h"
#include "common/protocol/node_description.h"
#include "common/protocol/outcome_summary.h"
#include "common/protocol/wire.h"

#define JOB                                                                                        \
    "{\"id\":\"j\",\"conversation\":\"c\",\"tenant\":\"t\",\"reply_to\":\"r\",\"trace\":\"x\","    \
    "\"explain\":\"e\",\"op\":\"list\",\"batch\":true,\"lane\":1,\"bytes\":70000,"                 \
    "\"timeout_ms\":5,\"give_up\":true,\"expired\":true}"

/* Also empties `out`. */
static void assert_packs(struct buffer *out, const char *json)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer expected = {0};
    wire_encode(&expected, parse_json(&arena, json));
    assert_bytes(out, expected.data, expected.size);
    buffer_truncate(out, 0);
}

static bool decode(struct node_message *message, struct arena *arena, const char *json)
{
    AUTO_BUFFER struct buffer packed = {0};
    wire_encode(&packed, parse_json(arena, json));
    return assignment_decode(message, arena, packed.data, packed.size);
}

static void test_an_assignment_is_read_whole(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct node_message message;
    assert_true(decode(&message, &arena,
                       "{\"job\":" JOB ",\"token\":\"k\",\"fields\":[\"a\",\"b\",\"job\",\"load\"],"
                       "\"settle\":\"l:3\",\"cancelled\":true,\"queue_ms\":9,\"attempt\":2,"
                       "\"entry\":\"1-0\",\"kind\":\"job\"}"));
    assert_int_equal(message.kind, NODE_MESSAGE_ASSIGN);
    assert_string_equal(value_str(message.payload), "load");
    assert_int_equal(message.assignment.job.lane, LANE_CLERK);
    assignment_encode(&out, &message.assignment);
    assert_packs(&out, "{\"job\":" JOB ",\"kind\":\"job\",\"entry\":\"1-0\",\"token\":\"k\","
                       "\"attempt\":2,\"queue_ms\":9,\"cancelled\":true,\"settle\":\"l:3\"}");
}

static void test_what_an_assignment_leaves_out_is_zero(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct node_message message;
    assert_true(
        decode(&message, &arena,
               "{\"job\":{\"id\":\"j\"},\"kind\":\"job\",\"entry\":\"1-0\",\"token\":\"k\"}"));
    assert_null(message.payload);
    assert_null(message.assignment.settle);
    assert_false(message.assignment.cancelled);
    job_description_encode(&out, &message.assignment.job);
    assert_packs(&out, "{\"id\":\"j\",\"batch\":false,\"lane\":0,\"bytes\":0,\"timeout_ms\":0,"
                       "\"give_up\":false}");
}

static void test_a_cancel_is_read_and_the_unknown_is_passed_over(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct node_message message;
    assert_true(decode(&message, &arena, "{\"kind\":\"cancel\",\"token\":\"k\"}"));
    assert_int_equal(message.kind, NODE_MESSAGE_CANCEL);
    assert_string_equal(message.assignment.token, "k");
    assert_false(decode(&message, &arena, "{\"kind\":\"cancel\"}"));
    assert_false(decode(&message, &arena, "{\"kind\":\"job\",\"token\":\"k\"}"));
    assert_false(decode(&message, &arena, "{\"kind\":\"new\",\"entry\":\"1-0\",\"token\":\"k\"}"));
    assert_false(assignment_decode(&message, &arena, BYTES("\x82\xa1")));
}

static void test_a_node_describes_itself(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct node_description node;
    node_description_decode(&node, parse_json(&arena, "{\"draining\":true,\"since\":7,\"clerks\":2,"
                                                      "\"workers\":4,\"version\":\"v\","
                                                      "\"machine\":\"m\",\"name\":\"n\"}"));
    assert_true(node.draining);
    node_description_encode(&out, &node);
    assert_packs(&out,
                 "{\"name\":\"n\",\"machine\":\"m\",\"version\":\"v\",\"workers\":4,\"clerks\":2}");
}

static void test_a_result_is_summarized(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct outcome_summary summary = outcome_summary_of(parse_json(
        &arena, "{\"status\":\"s\",\"error\":{\"code\":\"c\"},\"usage\":{\"run_ms\":0}}"));
    summary.erase_replies = true;
    outcome_summary_encode(&out, &summary);
    assert_packs(&out,
                 "{\"kind\":\"result\",\"status\":\"s\",\"code\":\"c\",\"erase_replies\":true,"
                 "\"run_ms\":0}");
    struct job job = {.id = "j", .conversation = "v", .tenant = "t", .op = operations_find("list")};
    outcome_summary_encode_with_job(&out, &summary, &job);
    assert_packs(&out, "{\"id\":\"j\",\"conversation\":\"v\",\"tenant\":\"t\",\"op\":\"list\","
                       "\"status\":\"s\",\"code\":\"c\"}");
    summary = outcome_summary_of(NULL);
    outcome_summary_encode(&out, &summary);
    assert_packs(&out, "{}");
}

static void test_a_node_reads_many_while_it_is_behind_until_such_a_read_is_lost(void **state)
{
    static const struct {
        size_t messages;
        bool lost;
        int64_t next;
    } reads[] = {{7, false, 8},  {0, true, 8},    {8, false, 32}, {3, false, 8},
                 {8, false, 32}, {32, false, 32}, {0, true, 8},   {8, false, 8}};
    struct assignment_pace pace = {0};
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        assignment_pace_note(&pace, reads[i].messages, reads[i].lost);
        assert_int_equal(assignment_pace_count(&pace), reads[i].next);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_assignment_is_read_whole),
        cmocka_unit_test(test_what_an_assignment_leaves_out_is_zero),
        cmocka_unit_test(test_a_cancel_is_read_and_the_unknown_is_passed_over),
        cmocka_unit_test(test_a_node_reads_many_while_it_is_behind_until_such_a_read_is_lost),
        cmocka_unit_test(test_a_node_describes_itself),
        cmocka_unit_test(test_a_result_is_summarized),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
