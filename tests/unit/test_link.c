#include "tests/unit/unit.h"

#include <sys/socket.h>

#include "worker/child/link.h"

static struct message to_node(struct arena *arena, const struct message *sent)
{
    AUTO_BUFFER struct buffer whole = {0};
    struct message got;
    link_append(&whole, sent);
    struct buffer in = {arena_copy(arena, whole.data, whole.size)};
    for (; in.size < whole.size; in.size++)
        assert_int_equal(link_parse(&in, arena, &got), 0);
    assert_int_equal(link_parse(&in, arena, &got), whole.size);
    assert_int_equal(got.kind, sent->kind);
    return got;
}

static int to_child(struct arena *arena, const struct message *sent, struct message *got)
{
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    AUTO_CLOSE int node = pair[0], child = pair[1];
    assert_int_equal(link_send(node, sent), 0);
    return link_receive(child, arena, got);
}

/* Parses a frame that holds `head`, and claims a body of `body_size`, of which one byte is there.
 */
static ssize_t parse(uint32_t kind, const char *head, size_t head_size, uint64_t body_size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer in = {0};
    struct link_frame frame = {kind, (uint32_t)head_size, body_size};
    struct message message;
    buffer_add(&in, &frame, sizeof frame);
    buffer_add(&in, head, head_size);
    buffer_add_text(&in, "b");
    return link_parse(&in, &arena, &message);
}

static void test_messages_reach_the_node_once_they_are_whole(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    to_node(&arena, &(struct message){MESSAGE_READY});
    struct message got = to_node(&arena, &(struct message){MESSAGE_FAILED, .reason = "\xff path"});
    assert_string_equal(got.reason, "\xff path");
    got = to_node(&arena, &(struct message){MESSAGE_RELEASE, .reason = ""});
    assert_string_equal(got.reason, "");
    got = to_node(&arena, &(struct message){MESSAGE_COMMIT, .commit = {"life:2", true}});
    assert_string_equal(got.commit.mark, "life:2");
    assert_true(got.commit.records_cancel);
    got = to_node(&arena, &(struct message){MESSAGE_EVENT, .event_type = "output", .body = "a\0b",
                                            .size = 3});
    assert_string_equal(got.event_type, "output");
    assert_int_equal(got.size, 3);
    assert_memory_equal(got.body, "a\0b", 3);
    struct outcome_summary summary = {"ok", .erase_replies = true, .has_run_ms = true, .run_ms = 7};
    got = to_node(&arena,
                  &(struct message){MESSAGE_RESULT, .summary = summary, .body = "r", .size = 1});
    assert_string_equal(got.summary.status, "ok");
    assert_null(got.summary.code);
    assert_true(got.summary.erase_replies && got.summary.has_run_ms);
    assert_int_equal(got.summary.run_ms, 7);
}

static void test_messages_reach_the_child(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct assignment assignment = {"1-0", "k", 2, .cancelled = true, .job.explain = "why"};
    struct message got, job = {MESSAGE_JOB, .assignment = assignment, .body = "load", .size = 4};
    assert_int_equal(to_child(&arena, &job, &got), 0);
    assert_int_equal(got.assignment.attempt, 2);
    assert_true(got.assignment.cancelled);
    assert_null(got.assignment.settle);
    assert_string_equal(got.assignment.job.explain, "why");
    assert_int_equal(got.size, 4);
    assert_memory_equal(got.body, "load", 4);
    assert_int_equal(
        to_child(&arena, &(struct message){MESSAGE_VERDICT, .verdict = LEAVE_CANCELLED}, &got), 0);
    assert_int_equal(got.verdict, LEAVE_CANCELLED);
    assert_int_equal(to_child(&arena, &(struct message){MESSAGE_CANCEL}, &got), 0);
    assert_int_equal(got.kind, MESSAGE_CANCEL);
}

static void test_a_message_of_the_wrong_shape_is_refused(void **state)
{
    assert_true(parse(MESSAGE_EVENT, BYTES("\xa1x"), 1) > 0);
    assert_int_equal(parse(MESSAGE_EVENT, BYTES("\xa1x"), 0), -1);
    assert_int_equal(parse(MESSAGE_EVENT, BYTES("\xa1x"), UINT64_MAX), -1);
    assert_int_equal(parse(MESSAGE_EVENT, BYTES("\x01"), 1), -1);
    assert_int_equal(parse(MESSAGE_KINDS, BYTES(""), 0), -1);
    assert_int_equal(parse(MESSAGE_CANCEL, BYTES(""), 0), -1);
    assert_int_equal(parse(MESSAGE_READY, BYTES(""), 1), -1);
    assert_int_equal(parse(MESSAGE_READY, BYTES("\xc0"), 0), -1);
    assert_int_equal(parse(MESSAGE_RELEASE, BYTES(""), 0), -1);
    assert_int_equal(parse(MESSAGE_COMMIT, BYTES("\x91\xa1x"), 0), -1);
    assert_int_equal(parse(MESSAGE_COMMIT, BYTES("\x92\x01\xc3"), 0), -1);
    assert_int_equal(parse(MESSAGE_RESULT, BYTES("\x80"), 1), -1);

    AUTO_ARENA struct arena arena = {0};
    struct message got, config = {MESSAGE_CONFIG, .body = "short", .size = 5};
    assert_int_equal(to_child(&arena, &config, &got), -1);
    assert_int_equal(to_child(&arena, &(struct message){MESSAGE_READY}, &got), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_messages_reach_the_node_once_they_are_whole),
        cmocka_unit_test(test_messages_reach_the_child),
        cmocka_unit_test(test_a_message_of_the_wrong_shape_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
