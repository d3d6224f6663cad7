#include "ops/command/gateway/http/status.h"

#include <microhttpd.h>

enum { TOO_LARGE = 413 }; /* libmicrohttpd's name for it differs between versions */

static const struct {
    const char *code;
    unsigned status;
} statuses[] = {
    {"unauthorized", MHD_HTTP_UNAUTHORIZED},
    {"forbidden", MHD_HTTP_FORBIDDEN},
    {"disabled", MHD_HTTP_FORBIDDEN},
    {"not_found", MHD_HTTP_NOT_FOUND},
    {"method_not_allowed", MHD_HTTP_METHOD_NOT_ALLOWED},
    {"too_slow", MHD_HTTP_REQUEST_TIMEOUT},
    {"id_conflict", MHD_HTTP_CONFLICT},
    {"already_exists", MHD_HTTP_CONFLICT},
    {"upload_incomplete", MHD_HTTP_CONFLICT},
    {"upload_mismatch", MHD_HTTP_CONFLICT},
    {"cancelled", MHD_HTTP_CONFLICT},
    {"too_large", TOO_LARGE},
    {"quota_exceeded", TOO_LARGE},
    {"range_not_satisfiable", MHD_HTTP_RANGE_NOT_SATISFIABLE},
    {"overloaded", MHD_HTTP_TOO_MANY_REQUESTS},
    {"expired", MHD_HTTP_TOO_MANY_REQUESTS},
    {"unavailable", MHD_HTTP_SERVICE_UNAVAILABLE},
    {"worker_lost", MHD_HTTP_SERVICE_UNAVAILABLE},
    {"storage", MHD_HTTP_SERVICE_UNAVAILABLE},
    {"sandbox", MHD_HTTP_SERVICE_UNAVAILABLE},
};

unsigned status_of_code(const char *code)
{
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (same(code, statuses[i].code))
            return statuses[i].status;
    return code ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_SERVICE_UNAVAILABLE;
}

unsigned status_of_result(const struct value *result)
{
    const char *status = value_get_str(result, "status");
    if (same(status, "internal_error"))
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    if (!same(status, "rejected"))
        return MHD_HTTP_OK;
    /* The job was done before its conversation was erased, so trying again is futile. */
    if (value_get_bool(result, "duplicate", false))
        return MHD_HTTP_CONFLICT;
    return status_of_code(value_get_str(value_get(result, "error"), "code"));
}
