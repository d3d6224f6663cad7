#include "ops/command/gateway/native/native.h"

#include <microhttpd.h>
#include <string.h>

#include "common/base/assets.h"
#include "common/protocol/job.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/http/status.h"
#include "ops/command/gateway/pool/carrier.h"
#include "ops/command/gateway/pool/follow.h"
#include "ops/command/gateway/pool/incoming.h"
#include "ops/command/gateway/pool/outgoing.h"

#define CONVERSATION "/v1/conversations/{name}"

extern const struct asset openapi_assets[];

static void send_event(struct http_request *request, const struct value *event)
{
    answer_event(request, event);
}

/* NULL unless the client asks for every event. */
static jobs_listener *listener_of(const struct http_request *request)
{
    const char *accepted = request_header(request, "Accept");
    return accepted && strcasestr(accepted, "text/event-stream") ? send_event : NULL;
}

/* `result` is NULL after a failure. A refusal has its status as long as no event has been sent. */
static int send_result(struct http_request *request, const struct value *result)
{
    if (!answer_has_begun(request)) {
        if (!result)
            return -1;
        unsigned status = status_of_result(result);
        return status == MHD_HTTP_OK && listener_of(request) ? answer_event(request, result)
                                                             : answer_json(request, status, result);
    }
    if (result && answer_event(request, result) == 0)
        return 0;
    struct value *failure = api_refusal(request);
    value_set_str(failure, "type", "error");
    return answer_event(request, failure);
}

static bool differs(const struct value *job, const char *field, const char *text)
{
    const struct value *given = value_get(job, field);
    return given && !(same(value_str(given), text) && given->size == strlen(text));
}

/* Sets the job's id from Idempotency-Key, which may be in quotes. */
static int take_id(struct http_request *request, struct value *job)
{
    const char *id = request_header(request, "Idempotency-Key");
    if (!id)
        return 0;
    size_t size = strlen(id);
    if (size >= 2 && id[0] == '"' && id[size - 1] == '"')
        id = arena_copy(request->arena, id + 1, size - 2);
    if (!job_is_name(id))
        return REFUSE(request, "invalid_request", "Idempotency-Key must be " JOB_NAME_RULE);
    if (differs(job, "id", id))
        return REFUSE(request, "invalid_request", "id and Idempotency-Key differ");
    value_set_str(job, "id", id);
    return 0;
}

/* These would be overruled in any case, but whoever sent them expects something else to happen. */
static int check_envelope(struct http_request *request, const struct value *job)
{
    const struct value *all_tenants = value_get(job, "all_tenants");
    if (differs(job, "tenant", request->tenant))
        return REFUSE(request, "forbidden", "the key decides the tenant, so leave tenant out");
    if (all_tenants && !value_is(all_tenants, VALUE_BOOL))
        return REFUSE(request, "invalid_job", "all_tenants must be true or false");
    if (all_tenants && all_tenants->flag)
        return REFUSE(request, "forbidden", "a key shows only its own tenant's conversations");
    if (differs(job, "conversation", request_parameter(request, "name")) ||
        differs(job, "op", request_parameter(request, "op")))
        return REFUSE(request, "invalid_request",
                      "the URL names the conversation and the op, so leave them out of the body");
    if (value_get(job, "reply_to"))
        return REFUSE(request, "invalid_request", "reply_to has no meaning over HTTP");
    return 0;
}

/* Adds what the job lacks of an envelope. One that came with an id outlives its client. */
static int complete_job(struct http_request *request, struct value *job, const char *op)
{
    if (take_id(request, job) < 0)
        return -1;
    request->leaves_jobs_running = value_get(job, "id");
    const struct value *envelope = jobs_new(request, op, request_parameter(request, "name"));
    for (size_t i = 0; i < value_count(envelope); i++)
        if (!value_get(job, value_key_at(envelope, i)))
            value_set(job, value_key_at(envelope, i), value_at(envelope, i));
    return 0;
}

static int post_job(struct http_request *request)
{
    const char *op = request_parameter(request, "op");
    if (!operations_find(op))
        return REFUSE(request, "not_found", "there is no operation \"%.64s\"; see /openapi.json",
                      op);
    struct value *job = request_json(request);
    if (!job || check_envelope(request, job) < 0 || complete_job(request, job, op) < 0)
        return -1;
    /* With an id it streams in either form, so that a resend in the other is the same job. */
    if (same(op, "run") && !value_get(job, "stream") &&
        (listener_of(request) || request->leaves_jobs_running))
        value_set_bool(job, "stream", true);
    return send_result(request, jobs_stream(request, job, listener_of(request)));
}

static int get_job(struct http_request *request)
{
    return send_result(request, follow_job(request, request_parameter(request, "name"),
                                           request_parameter(request, "id"), listener_of(request)));
}

static int put_file(struct http_request *request)
{
    if (request_header(request, "Content-Range"))
        return REFUSE(request, "invalid_request", "PUT takes a whole file, without Content-Range");
    const char *type = request_header(request, "Content-Type");
    if (type && strcasestr(type, "multipart/form-data"))
        return REFUSE(request, "invalid_request",
                      "send the file's bytes themselves, as `curl -T` does, and not a form");
    struct value *job = value_new(request->arena, VALUE_MAP);
    if (complete_job(request, job, "upload") < 0)
        return -1;
    AUTO_INCOMING struct incoming *files = incoming_open(request, job);
    if (incoming_add_body(files, request_parameter(request, "path")) < 0)
        return -1;
    const struct value *result = incoming_finish(files);
    return result ? answer_json(request, MHD_HTTP_OK, result) : -1;
}

/* Other parameters are ignored, but a slip in this one's name would give the wrong bytes. */
static int read_revision(struct http_request *request, int64_t *revision)
{
    *revision = OUTGOING_LATEST;
    for (size_t i = 0; i < value_count(request->query); i++) {
        const char *key = value_key_at(request->query, i);
        const char *text = value_str(value_at(request->query, i));
        if (strncasecmp(key, "rev", strlen("rev")) != 0)
            continue;
        if (!same(key, "revision") || *revision != OUTGOING_LATEST ||
            text[strspn(text, "0123456789")] || !parse_int(text, revision))
            return REFUSE(request, "invalid_request",
                          "write ?revision=N once, with a whole number from 0");
    }
    return 0;
}

static int get_file(struct http_request *request)
{
    int64_t revision;
    if (read_revision(request, &revision) < 0)
        return -1;
    struct outgoing file;
    if (outgoing_find(request, request_parameter(request, "name"),
                      request_parameter(request, "path"), revision, &file) < 0)
        return -1;
    return outgoing_answer(request, &file);
}

static int get_health(struct http_request *request)
{
    struct client client;
    carrier_lend(&client, request);
    if (streams_check_pool(&client.streams, &request->fault) < 0)
        return -1;
    struct value *body = value_new(request->arena, VALUE_MAP);
    value_set_str(body, "status", "ok");
    return answer_json(request, MHD_HTTP_OK, body);
}

static int get_document(struct http_request *request)
{
    return answer_bytes(request, MHD_HTTP_OK, "application/json", openapi_assets->data,
                        openapi_assets->size);
}

static const struct gateway_route routes[] = {
    {"POST", CONVERSATION "/{op}", post_job},
    {"GET", CONVERSATION "/jobs/{id}", get_job},
    {"PUT", CONVERSATION "/files/{path...}", put_file},
    {"GET", CONVERSATION "/files/{path...}", get_file},
    {"GET", "/healthz", get_health, .is_public = true},
    {"GET", "/openapi.json", get_document, .is_public = true},
    {0},
};

const struct gateway_api native_api = {.prefixes = {""}, .routes = routes};
