#include "scheduler/messages.h"

#include <bsd/string.h>

#include "common/protocol/job_description.h"
#include "common/protocol/wire.h"

static struct server_state decode_server(const struct value *map)
{
    const int64_t unset = INT64_MIN;
    int64_t explain_actions = value_get_int(map, "explain_actions", unset);
    return (struct server_state){
        .now_ms = value_get_int(map, "now", 0),
        .maxmemory = value_get_int(map, "maxmemory", 0),
        .has_explain_actions = explain_actions != unset,
        .explain_actions = explain_actions != unset && explain_actions,
    };
}

static struct node_member decode_member(const char *id, const struct value *map)
{
    struct node_member member = {.id = id, .present = map};
    node_description_decode(&member.description, map);
    return member;
}

static struct attempt_record decode_record(const struct value *map)
{
    struct job_description job;
    job_description_decode(&job, value_get(map, "job"));
    const char *node = value_get_str(map, "node");
    struct attempt_record record = {
        .attempts = value_get_int(map, "attempt", 0),
        .committing = value_get(map, "committing"),
        .cancelled = value_get(map, "cancel"),
        .expired = job.expired,
        .lost = job.give_up,
        .running = node,
        .lane = job.lane,
        .since_ms = value_get_int(map, "since", 0),
    };
    if (node) {
        strlcpy(record.node, node, sizeof record.node);
        strlcpy(record.token, value_get_str(map, "token"), sizeof record.token);
    }
    return record;
}

struct lead_answer messages_decode_lead(struct arena *arena, const struct value *packed)
{
    const struct value *map = wire_decode_own(arena, packed->bytes, packed->size);
    const struct value *nodes = value_get(map, "nodes"), *attempts = value_get(map, "attempts");
    struct lead_answer answer = {
        .eviction_policy = value_get_str(map, "policy"),
        .leads = value_get_bool(map, "leads", false),
        .server = decode_server(map),
        .accepted = value_get_str(map, "accepted"),
        .nodes = arena_alloc(arena, value_count(nodes) * sizeof *answer.nodes),
        .jobs = arena_alloc(arena, value_count(attempts) * sizeof *answer.jobs),
    };
    for (size_t i = 0; value_key_at(nodes, i); i++)
        answer.nodes[answer.node_count++] =
            decode_member(value_key_at(nodes, i), value_at(nodes, i));
    for (size_t i = 0; value_key_at(attempts, i); i++)
        answer.jobs[answer.job_count++] =
            (struct recorded_job){value_key_at(attempts, i), decode_record(value_at(attempts, i))};
    return answer;
}

struct tick_answer messages_decode_tick(struct arena *arena, const struct value *packed)
{
    const struct value *map = wire_decode_own(arena, packed->bytes, packed->size);
    return (struct tick_answer){decode_server(map), value_get_bool(map, "more", false)};
}

struct queue_signal messages_decode_signal(struct arena *arena, const struct value *packed)
{
    const struct value *map = wire_decode_own(arena, packed->bytes, packed->size);
    const char *kind = value_get_str(map, "kind");
    if (same(kind, "node"))
        return (struct queue_signal){
            .kind = SIGNAL_NODE,
            .node = decode_member(value_get_str(map, "node"), value_get(map, "member")),
        };
    struct queue_signal signal = {
        .entry = value_get_str(map, "entry"),
        .token = value_get_str(map, "token"),
    };
    if (same(kind, "finished")) {
        signal.kind = SIGNAL_FINISHED;
    } else if (same(kind, "declined")) {
        signal.kind = SIGNAL_DECLINED;
    } else {
        signal.kind = SIGNAL_RELEASED;
        signal.reason = value_get_str(map, "reason");
        signal.committing = value_get(map, "committing");
        signal.cancelled = value_get_bool(map, "cancelled", false);
    }
    return signal;
}

bool messages_decode_peek(struct peek_answer *peek, struct arena *arena, const struct value *packed)
{
    const struct value *map =
        value_str(packed) ? wire_decode_own(arena, packed->bytes, packed->size) : NULL;
    if (!map)
        return false;
    *peek = (struct peek_answer){
        .count = value_get_int(map, "count", 0),
        .crowded = value_get_bool(map, "crowded", false),
        .entry = value_get_str(map, "entry"),
        .bytes = value_get_int(map, "bytes", 0),
        .outline = value_get(map, "outline"),
        .now_ms = value_get_int(map, "now", 0),
    };
    return true;
}
