#include "worker/child/message.h"

#include <string.h>

#include "common/protocol/wire.h"
#include "worker/child/child_config.h"

/* Far more than fits in memory, yet safe to add to. */
#define ANY_SIZE (SIZE_MAX / 4)

static const struct {
    enum message_way way;
    size_t least_body, most_body;
} shapes[MESSAGE_KINDS] = {
    [MESSAGE_CONFIG] = {MESSAGE_TO_CHILD, sizeof(struct child_config), sizeof(struct child_config)},
    [MESSAGE_JOB] = {MESSAGE_TO_CHILD, 0, ANY_SIZE},
    [MESSAGE_CANCEL] = {MESSAGE_TO_CHILD},
    [MESSAGE_VERDICT] = {MESSAGE_TO_CHILD},
    [MESSAGE_FILTER] = {MESSAGE_TO_NODE},
    [MESSAGE_READY] = {MESSAGE_TO_NODE},
    [MESSAGE_FAILED] = {MESSAGE_TO_NODE},
    [MESSAGE_EVENT] = {MESSAGE_TO_NODE, 1, ANY_SIZE},
    [MESSAGE_EXTEND] = {MESSAGE_TO_NODE},
    [MESSAGE_COMMIT] = {MESSAGE_TO_NODE},
    [MESSAGE_RESULT] = {MESSAGE_TO_NODE, 1, ANY_SIZE},
    [MESSAGE_RELEASE] = {MESSAGE_TO_NODE},
};

bool message_is_allowed(uint32_t kind, uint64_t body_size, enum message_way way)
{
    return kind < MESSAGE_KINDS && shapes[kind].way == way &&
           body_size >= shapes[kind].least_body && body_size <= shapes[kind].most_body;
}

void message_encode_head(struct buffer *out, const struct message *message)
{
    switch (message->kind) {
    case MESSAGE_JOB:
        buffer_add(out, &message->limits, sizeof message->limits);
        assignment_encode(out, &message->assignment);
        break;
    case MESSAGE_VERDICT:
        wire_write_int(out, message->verdict);
        break;
    case MESSAGE_FAILED:
    case MESSAGE_RELEASE:
        wire_write_str(out, message->reason);
        break;
    case MESSAGE_EVENT:
        wire_write_str(out, message->event_type);
        break;
    case MESSAGE_EXTEND:
        wire_write_int(out, message->extra_ms);
        break;
    case MESSAGE_COMMIT:
        wire_write_list(out, 2);
        wire_write_str(out, message->commit.mark);
        wire_write_bool(out, message->commit.records_cancel);
        break;
    case MESSAGE_RESULT:
        outcome_summary_encode(out, &message->summary);
        break;
    default:
        break;
    }
}

static bool decode_job(struct message *message, struct arena *arena, const char *head, size_t size)
{
    const size_t skip = sizeof message->limits;
    struct node_message decoded;
    if (size < skip || !assignment_decode(&decoded, arena, head + skip, size - skip) ||
        decoded.kind != NODE_MESSAGE_ASSIGN)
        return false;
    memcpy(&message->limits, head, skip);
    message->assignment = decoded.assignment;
    return true;
}

static bool decode_text(const char **text, const struct value *head)
{
    *text = value_str(head);
    return *text;
}

static bool decode_verdict(enum commit_leave *verdict, const struct value *head)
{
    int64_t number = value_int(head, -1);
    *verdict = (enum commit_leave)number;
    return number == LEAVE_GRANTED || number == LEAVE_CANCELLED || number == LEAVE_REVOKED;
}

static bool decode_commit(struct commit_request *commit, const struct value *head)
{
    if (!value_is(head, VALUE_LIST) || head->size != 2 || !value_is(value_at(head, 1), VALUE_BOOL))
        return false;
    commit->records_cancel = value_at(head, 1)->flag;
    return decode_text(&commit->mark, value_at(head, 0));
}

bool message_decode_head(struct message *message, struct arena *arena, const void *head,
                         size_t size)
{
    switch (message->kind) {
    case MESSAGE_JOB:
        return decode_job(message, arena, head, size);
    case MESSAGE_VERDICT:
        return decode_verdict(&message->verdict, wire_decode_own(arena, head, size));
    case MESSAGE_FAILED:
    case MESSAGE_RELEASE:
        return decode_text(&message->reason, wire_decode_own(arena, head, size));
    case MESSAGE_EVENT:
        return decode_text(&message->event_type, wire_decode_own(arena, head, size));
    case MESSAGE_EXTEND:
        message->extra_ms = value_int(wire_decode_own(arena, head, size), 0);
        return message->extra_ms > 0;
    case MESSAGE_COMMIT:
        return decode_commit(&message->commit, wire_decode_own(arena, head, size));
    case MESSAGE_RESULT:
        outcome_summary_decode(&message->summary, wire_decode_own(arena, head, size));
        return message->summary.status;
    default:
        return size == 0;
    }
}
