#include "common/protocol/event.h"

#include <string.h>

#include "common/base/text.h"

struct value *event_new(struct arena *arena, const struct job *job, const char *type)
{
    struct value *event = value_new(arena, VALUE_MAP);
    value_set_int(event, "v", JOB_VERSION);
    value_set_str(event, "type", type);
    value_set_str(event, "id", job->id);
    value_set_str(event, "tenant", job->tenant);
    value_set_str(event, "user", job->user);
    value_set_str(event, "explain", job->explain);
    value_set_str(event, "trace", job->trace);
    return event;
}

struct value *event_new_result(struct arena *arena, const struct job *job)
{
    struct value *result = event_new(arena, job, "result");
    value_set_str(result, "status", "ok");
    value_set_new(result, "error", VALUE_NIL);
    value_set_new(result, "revision", VALUE_NIL);
    value_set(result, "warnings", job->warnings ? job->warnings : value_new(arena, VALUE_LIST));
    return result;
}

struct value *event_set_error(struct value *result, const char *code, const char *message)
{
    AUTO_BUFFER struct buffer valid = {0};
    text_repair(&valid, message, strlen(message));
    value_set_str(result, "status", fault_status(code));
    struct value *error = value_set_new(result, "error", VALUE_MAP);
    value_set_str(error, "code", code);
    value_set_str(error, "message", buffer_text(&valid));
    return error;
}
