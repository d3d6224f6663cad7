#include "ops/command/gateway/librechat/exec.h"

#include <string.h>

#include "common/base/digest.h"
#include "common/protocol/event.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/http/status.h"
#include "ops/command/gateway/librechat/console.h"
#include "ops/command/gateway/librechat/identity.h"
#include "ops/command/gateway/librechat/outputs.h"
#include "ops/command/gateway/librechat/refusal.h"
#include "ops/command/gateway/pool/jobs.h"

/* LibreChat reads files with `cat`, and would edit one that was cut short without noticing. */
enum { OUTPUT_CHARS = 1000000 };

static bool is_text(const struct value *value)
{
    return value_str(value) && strlen(value_str(value)) == value->size;
}

static bool is_list_of_text(const struct value *list)
{
    bool is_sound = value_is(list, VALUE_LIST);
    for (size_t i = 0; is_sound && i < value_count(list); i++)
        is_sound = is_text(value_at(list, i));
    return is_sound;
}

static int check(struct http_request *request, const struct value *body)
{
    const struct value *arguments = value_get(body, "args"), *timeout = value_get(body, "timeout");
    const struct value *hint = value_get(body, "runtime_session_hint");
    const char *profile = request_header(request, "x-codeapi-expected-profile");
    if (!is_text(value_get(body, "lang")) || !value_get_str(body, "code"))
        return REFUSE(request, "invalid_request", "lang and code are required, as text");
    if (arguments && !is_list_of_text(arguments))
        return REFUSE(request, "invalid_request", "args must be a list of text");
    if (timeout && value_int(timeout, 0) < 1)
        return REFUSE(request, "invalid_request", "timeout must be a whole number of milliseconds");
    if (hint && !is_text(hint))
        return REFUSE(request, "invalid_request", "runtime_session_hint must be text");
    if (profile && !same(profile, "default") && !same(profile, "stateful"))
        return REFUSE(request, "execution_profile_mismatch",
                      "the profiles are default and stateful");
    return 0;
}

static struct value *make_run(struct http_request *request, const struct value *body,
                              const char *workspace)
{
    struct value *job = jobs_new(request, "run", workspace);
    value_set(job, "language", value_get(body, "lang"));
    value_set(job, "code", value_get(body, "code"));
    value_set(job, "args", value_get(body, "args"));
    struct value *limits = value_set_new(job, "limits", VALUE_MAP);
    value_set_int(limits, "output_chars", OUTPUT_CHARS);
    value_set_int(limits, "output_files", STORAGE_MOST_FILES);
    if (value_get(body, "timeout"))
        value_set_int(limits, "timeout_ms", value_get_int(body, "timeout", 0));
    return job;
}

/* LibreChat hides a refusal's body from the model, so one that it can act on counts as a result. */
static const struct value *call_run(struct http_request *request, const struct value *job)
{
    const struct value *result = jobs_call(request, job);
    if (result && status_of_result(result) == 200)
        return result;
    if (jobs_check(request, result) < 0 && !refusal_is_lasting(request))
        return NULL;
    struct value *refusal = value_new(request->arena, VALUE_MAP);
    event_set_error(refusal, request->fault.code, request->fault.message);
    return refusal;
}

static int run(struct http_request *request, const struct value *body, const struct inputs *inputs,
               const char *workspace, struct value *answer)
{
    struct value *notes = value_new(request->arena, VALUE_LIST);
    if (inputs_copy(request, inputs, workspace, notes) < 0)
        return -1;
    const struct value *result = call_run(request, make_run(request, body, workspace));
    if (!result)
        return -1;
    outputs_deliver(request, workspace, inputs, result, answer);
    console_report(request->arena, value_get_str(body, "lang"), result, notes, answer);
    return answer_json(request, 200, answer);
}

static int run_once(struct http_request *request, const struct value *body,
                    const struct inputs *inputs)
{
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *workspace = identity_conversation(request, IDENTITY_USER, "run", token);
    /* It expires too, in case this gateway does not live to end it. */
    int outcome = storage_make_expiring(request, workspace) < 0
                      ? -1
                      : run(request, body, inputs, workspace, value_new(request->arena, VALUE_MAP));
    jobs_send_and_forget(request, jobs_new(request, "end", workspace));
    return outcome;
}

static int run_in_lasting(struct http_request *request, const struct value *body,
                          const struct inputs *inputs, const char *hint)
{
    const char *workspace = identity_conversation(request, IDENTITY_USER, "workspace", hint);
    struct value *job = jobs_new(request, "history", workspace);
    value_set_int(job, "limit", 1);
    const struct value *past = jobs_require(request, job);
    if (!past)
        return -1;
    struct value *answer = value_new(request->arena, VALUE_MAP);
    value_set_str(answer, "runtime_session_id", workspace);
    value_set_str(answer, "runtime_status",
                  value_count(value_get(past, "history")) ? "reused" : "new");
    return run(request, body, inputs, workspace, answer);
}

int exec_handle(struct http_request *request)
{
    AUTO_INPUTS struct inputs inputs = {0};
    const struct value *body = request_json(request);
    /* After a 413 the model would be told to send the same again. */
    if (!body && same(request->fault.code, "too_large"))
        request->fault.code = "invalid_request";
    if (!body || check(request, body) < 0 || inputs_read(request, body, &inputs) < 0)
        return -1;
    const char *hint = value_get_str(body, "runtime_session_hint");
    if (!hint || !*hint || same(request_header(request, "x-codeapi-expected-profile"), "default"))
        return run_once(request, body, &inputs);
    return run_in_lasting(request, body, &inputs, hint);
}
