#include "common/protocol/outcome_summary.h"

#include "common/protocol/wire.h"

struct outcome_summary outcome_summary_of(const struct value *result)
{
    const struct value *run_ms = value_get(value_get(result, "usage"), "run_ms");
    return (struct outcome_summary){
        .status = value_get_str(result, "status"),
        .code = value_get_str(value_get(result, "error"), "code"),
        .has_run_ms = run_ms,
        .run_ms = value_int(run_ms, 0),
    };
}

void outcome_summary_encode(struct buffer *out, const struct outcome_summary *summary)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *map = value_new(&arena, VALUE_MAP);
    if (summary->status) {
        value_set_str(map, "kind", "result");
        value_set_str(map, "status", summary->status);
        value_set_str(map, "code", summary->code);
        value_set_bool(map, "erase_replies", summary->erase_replies);
    }
    if (summary->has_run_ms)
        value_set_int(map, "run_ms", summary->run_ms);
    const struct usage_amount *amount = &summary->usage;
    if (amount->jobs || amount->run_ms || amount->cpu_ms) {
        struct value *usage = value_set_new(map, "usage", VALUE_MAP);
        value_set_int(usage, "jobs", amount->jobs);
        value_set_int(usage, "run_ms", amount->run_ms);
        value_set_int(usage, "cpu_ms", amount->cpu_ms);
    }
    wire_encode(out, map);
}

void outcome_summary_decode(struct outcome_summary *summary, const struct value *map)
{
    const struct value *run_ms = value_get(map, "run_ms"), *usage = value_get(map, "usage");
    *summary = (struct outcome_summary){
        .status = value_get_str(map, "status"),
        .code = value_get_str(map, "code"),
        .erase_replies = value_get_bool(map, "erase_replies", false),
        .has_run_ms = run_ms,
        .run_ms = value_int(run_ms, 0),
        .usage = {value_get_int(usage, "jobs", 0), value_get_int(usage, "run_ms", 0),
                  value_get_int(usage, "cpu_ms", 0)},
    };
}

void outcome_summary_encode_with_job(struct buffer *out, const struct outcome_summary *summary,
                                     const struct job *job)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *map = value_new(&arena, VALUE_MAP);
    value_set_str(map, "id", job->id);
    value_set_str(map, "conversation", job->conversation);
    value_set_str(map, "tenant", job->tenant);
    value_set_str(map, "explain", job->explain);
    value_set_str(map, "op", job->op ? job->op->name : NULL);
    value_set_str(map, "status", summary->status);
    value_set_str(map, "code", summary->code);
    wire_encode(out, map);
}
