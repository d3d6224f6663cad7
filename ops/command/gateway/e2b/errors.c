#include "ops/command/gateway/e2b/errors.h"

#include <microhttpd.h>

#include "ops/command/gateway/e2b/frames.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/http/status.h"

static const char *const connect_codes[][2] = {
    {ERRORS_GONE, "unavailable"},
    {"unsupported", "unimplemented"},
    {"unauthorized", "unauthenticated"},
    {"forbidden", "permission_denied"},
    {"disabled", "permission_denied"},
    {"not_found", "not_found"},
    {"already_exists", "already_exists"},
    {"timeout", "deadline_exceeded"},
    {"cancelled", "canceled"},
    {"overloaded", "resource_exhausted"},
    {"expired", "resource_exhausted"},
};

int errors_report_gone(struct http_request *request)
{
    /* The SDKs look for the words "was not found". */
    return REFUSE(request, ERRORS_GONE, "The sandbox was not found");
}

static const char *connect_code(const char *code)
{
    for (size_t i = 0; i < COUNT_OF(connect_codes); i++)
        if (same(code, connect_codes[i][0]))
            return connect_codes[i][1];
    return status_of_code(code) == MHD_HTTP_SERVICE_UNAVAILABLE ? "unavailable"
                                                                : "invalid_argument";
}

struct value *errors_for_connect(struct http_request *request)
{
    struct value *error = value_new(request->arena, VALUE_MAP);
    value_set_str(error, "code", connect_code(request->fault.code));
    value_set_str(error, "message", request->fault.message);
    return error;
}

static void answer_plainly(struct http_request *request, unsigned status)
{
    struct value *error = value_new(request->arena, VALUE_MAP);
    value_set_int(error, "code", status);
    value_set_str(error, "message", request->fault.message);
    answer_json(request, status, error);
}

void errors_answer_control(struct http_request *request, unsigned status)
{
    answer_plainly(request, same(request->fault.code, ERRORS_GONE) ? MHD_HTTP_NOT_FOUND : status);
}

/* A stream's refusal is its last frame, and the SDKs would drop the words of any other. */
static void answer_in_frame(struct http_request *request)
{
    AUTO_BUFFER struct buffer frame = {0};
    frames_add_last(&frame, errors_for_connect(request));
    answer_bytes(request, MHD_HTTP_OK, FRAMES_TYPE, frame.data, frame.size);
}

void errors_answer_sandbox(struct http_request *request, unsigned status)
{
    const char *type = request_header(request, "Content-Type");
    status = same(request->fault.code, ERRORS_GONE) ? MHD_HTTP_BAD_GATEWAY : status;
    if (type && starts_with(type, FRAMES_TYPE))
        answer_in_frame(request);
    else if (starts_with(request->path, "/filesystem.") || starts_with(request->path, "/process."))
        answer_json(request, status, errors_for_connect(request));
    else
        answer_plainly(request, status);
}
