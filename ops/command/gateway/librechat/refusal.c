#include "ops/command/gateway/librechat/refusal.h"

#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/http/status.h"

/* LibreChat reads `code`, except that it waits only for an `error` of "rate_limited". */
void refusal_answer(struct http_request *request, unsigned status)
{
    const char *code = request->fault.code ? request->fault.code : "unavailable";
    bool is_overloaded = same(code, "overloaded");
    struct value *body = value_new(request->arena, VALUE_MAP);
    value_set_str(body, "error", is_overloaded ? "rate_limited" : code);
    value_set_str(body, "code", code);
    value_set_str(body, "message", request->fault.message);
    if (is_overloaded)
        value_set_int(body, "retry_after_seconds",
                      max_of(1, (request->retry_after_ms + 999) / 1000));
    answer_json(request, status, body);
}

bool refusal_is_lasting(const struct http_request *request)
{
    const char *code = request->fault.code;
    return !request->is_gone && status_of_code(code) < 500 && !same(code, "overloaded");
}
