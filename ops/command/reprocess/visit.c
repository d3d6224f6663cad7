#include "ops/command/reprocess/visit.h"

#include "common/client/exchange.h"

struct value *visit_new_job(const struct visit *visit, struct arena *arena, const char *op)
{
    struct value *job = client_new_job(visit->client, arena, op, visit->conversation);
    value_set_str(job, "priority", "batch");
    value_set_str(job, "reply_to", visit->reply_to);
    value_set_str(job, "trace", visit->bulk->run_id);
    return job;
}

struct value *visit_call(struct visit *visit, struct arena *arena, const struct value *job)
{
    if (client_check(job, &visit->fault) < 0)
        return NULL;
    struct value *result = exchange_call(visit->client, arena, job, NULL, &visit->fault);
    const char *code = value_get_str(value_get(result, "error"), "code");
    visit->hopeless = !result || same(code, "overloaded");
    if (result && (visit->hopeless || same(value_get_str(result, "status"), "internal_error"))) {
        client_outcome(result, &visit->fault);
        return NULL;
    }
    return result;
}

struct value *visit_require(struct visit *visit, struct arena *arena, const struct value *job)
{
    struct value *result = visit_call(visit, arena, job);
    return result && client_outcome(result, &visit->fault) == 0 ? result : NULL;
}

const char *visit_message(const struct value *result)
{
    const char *message = value_get_str(value_get(result, "error"), "message");
    return message ? message : "no reason was given";
}

int64_t visit_limit(const struct visit *visit, const char *name)
{
    return value_get_int(visit->limits, name, INT64_MAX);
}

int64_t visit_ceiling(const struct visit *visit, const char *name)
{
    AUTO_FREE char *ceiling = must_format("max_%s", name);
    return value_get_int(visit->limits, ceiling, visit_limit(visit, name));
}
