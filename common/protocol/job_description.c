#include "common/protocol/job_description.h"

#include "common/protocol/wire.h"

void job_description_encode(struct buffer *out, const struct job_description *job)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *map = value_new(&arena, VALUE_MAP);
    value_set_str(map, "id", job->id);
    value_set_str(map, "conversation", job->conversation);
    value_set_str(map, "tenant", job->tenant);
    value_set_str(map, "reply_to", job->reply_to);
    value_set_str(map, "trace", job->trace);
    value_set_str(map, "explain", job->explain);
    value_set_str(map, "op", job->op);
    value_set_bool(map, "batch", job->batch);
    value_set_int(map, "lane", job->lane);
    value_set_int(map, "bytes", job->bytes);
    value_set_int(map, "timeout_ms", job->timeout_ms);
    value_set_bool(map, "give_up", job->give_up);
    if (job->expired)
        value_set_bool(map, "expired", true);
    wire_encode(out, map);
}

void job_description_decode(struct job_description *job, const struct value *map)
{
    *job = (struct job_description){
        .id = value_get_str(map, "id"),
        .conversation = value_get_str(map, "conversation"),
        .tenant = value_get_str(map, "tenant"),
        .reply_to = value_get_str(map, "reply_to"),
        .trace = value_get_str(map, "trace"),
        .explain = value_get_str(map, "explain"),
        .op = value_get_str(map, "op"),
        .batch = value_get_bool(map, "batch", false),
        .lane = (enum lane)value_get_int(map, "lane", LANE_WORKER),
        .bytes = value_get_int(map, "bytes", 0),
        .timeout_ms = value_get_int(map, "timeout_ms", 0),
        .give_up = value_get_bool(map, "give_up", false),
        .expired = value_get_bool(map, "expired", false),
    };
}
