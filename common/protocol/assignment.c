#include "common/protocol/assignment.h"

#include "common/protocol/wire.h"

/*
 * Few messages fit any client-output-buffer-limit that is supported. Many may not, so a node that
 * has lost such a read never tries another.
 */
enum { FEW_MESSAGES = 8, MANY_MESSAGES = 32 };

int64_t assignment_pace_count(const struct assignment_pace *pace)
{
    return pace->is_behind && !pace->is_wary ? MANY_MESSAGES : FEW_MESSAGES;
}

void assignment_pace_note(struct assignment_pace *pace, size_t messages, bool lost)
{
    pace->is_wary |= lost && pace->is_behind;
    pace->is_behind = messages >= FEW_MESSAGES;
}

bool assignment_decode(struct node_message *message, struct arena *arena, const void *data,
                       size_t size)
{
    const struct value *map = wire_decode_own(arena, data, size);
    const char *kind = value_get_str(map, "kind"), *token = value_get_str(map, "token");
    const char *entry = value_get_str(map, "entry");
    bool assigns = same(kind, "job") && entry;
    if (!token || (!assigns && !same(kind, "cancel")))
        return false;
    *message = (struct node_message){
        .kind = assigns ? NODE_MESSAGE_ASSIGN : NODE_MESSAGE_CANCEL,
        .assignment.entry = entry,
        .assignment.token = token,
        .assignment.attempt = value_get_int(map, "attempt", 1),
        .assignment.queue_ms = value_get_int(map, "queue_ms", 0),
        .assignment.settle = value_get_str(map, "settle"),
        .assignment.cancelled = value_get_bool(map, "cancelled", false),
        .payload = value_get(value_pairs(arena, value_get(map, "fields")), "job"),
    };
    job_description_decode(&message->assignment.job, value_get(map, "job"));
    return true;
}

void assignment_encode(struct buffer *out, const struct assignment *assignment)
{
    wire_write_map(out, assignment->settle ? 8 : 7);
    wire_write_str(out, "job");
    job_description_encode(out, &assignment->job);
    wire_write_str(out, "kind");
    wire_write_str(out, "job");
    wire_write_str(out, "entry");
    wire_write_str(out, assignment->entry);
    wire_write_str(out, "token");
    wire_write_str(out, assignment->token);
    wire_write_str(out, "attempt");
    wire_write_int(out, assignment->attempt);
    wire_write_str(out, "queue_ms");
    wire_write_int(out, assignment->queue_ms);
    wire_write_str(out, "cancelled");
    wire_write_bool(out, assignment->cancelled);
    if (assignment->settle) {
        wire_write_str(out, "settle");
        wire_write_str(out, assignment->settle);
    }
}
