#include "ops/command/gateway/pool/jobs.h"

#include "common/base/digest.h"
#include "common/client/exchange.h"
#include "ops/command/gateway/pool/carrier.h"
#include "ops/command/gateway/pool/names.h"

/* Begins a `trace` that the gateway made up. */
#define OWN_TRACE "gateway-request:"

struct event_relay {
    struct http_request *request;
    jobs_listener *listener;
};

struct value *jobs_new(struct http_request *request, const char *op, const char *conversation)
{
    const struct client sender = {.tenant = request->tenant, .user = request->user};
    return client_new_job(&sender, request->arena, op, conversation);
}

void jobs_restore_event(const struct http_request *request, struct value *event)
{
    const char *trace = value_get_str(event, "trace");
    if (trace && starts_with(trace, OWN_TRACE))
        value_remove(event, "trace");
    if (same(value_get_str(event, "type"), "result"))
        names_restore_result(request->tenant, event);
}

static void relay_event(void *context, const struct value *event)
{
    const struct event_relay *relay = context;
    jobs_restore_event(relay->request, (struct value *)event);
    relay->listener(relay->request, event);
}

const char *jobs_mark(struct http_request *request, struct value *job)
{
    if (!request->leaves_jobs_running || value_get(job, "trace"))
        return NULL;
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *trace = arena_printf(request->arena, OWN_TRACE "%s", token);
    value_set_str(job, "trace", trace);
    return trace;
}

struct value *jobs_stream(struct http_request *request, const struct value *job,
                          jobs_listener *listener)
{
    struct value *confined =
        names_confine_job(request->arena, request->tenant, job, &request->fault);
    if (!confined)
        return NULL;
    struct client client;
    carrier_lend(&client, request);
    struct event_relay relay = {request, listener};
    const struct exchange_listener follower = {
        .on_event = listener ? relay_event : NULL,
        .context = &relay,
        .interrupted = &request->is_gone,
        .leaves_job = request->leaves_jobs_running,
        .withdraws_job = !request->leaves_jobs_running,
        .only_trace = jobs_mark(request, confined),
    };
    struct value *result =
        exchange_call(&client, request->arena, confined, &follower, &request->fault);
    if (result) {
        jobs_restore_event(request, result);
        request->retry_after_ms = value_get_int(result, "retry_after_ms", 0);
    }
    return result;
}

struct value *jobs_call(struct http_request *request, const struct value *job)
{
    return jobs_stream(request, job, NULL);
}

int jobs_check(struct http_request *request, const struct value *result)
{
    if (!result)
        return -1;
    if (same(value_get_str(result, "status"), "ok"))
        return 0;
    const char *message = value_get_str(value_get(result, "error"), "message");
    request->retry_after_ms = value_get_int(result, "retry_after_ms", 0);
    /* One that was done before its conversation was erased will never be done under this id. */
    const char *code = client_error_code(result);
    if (same(code, "expired") && value_get_bool(result, "duplicate", false))
        code = "id_conflict";
    return REFUSE(request, code, "%s", message ? message : "the job failed");
}

struct value *jobs_require(struct http_request *request, const struct value *job)
{
    struct value *result = jobs_call(request, job);
    return jobs_check(request, result) < 0 ? NULL : result;
}

static void leave(struct http_request *sender, const struct value *event)
{
    sender->is_gone = 1;
}

int jobs_enqueue(struct http_request *request, const struct value *job)
{
    struct http_request sender = *request;
    sender.is_gone = 0;
    sender.leaves_jobs_running = true;
    const struct value *result = jobs_stream(&sender, job, leave);
    request->fault = sender.fault;
    return !result && sender.is_gone ? 0 : jobs_check(request, result);
}

void jobs_send_and_forget(struct http_request *request, const struct value *job)
{
    struct fault ignored;
    const struct value *confined =
        names_confine_job(request->arena, request->tenant, job, &ignored);
    struct client client;
    carrier_lend(&client, request);
    if (confined)
        exchange_send_once(&client, confined);
}
