#include "ops/command/gateway/e2b/frames.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/base/json.h"
#include "ops/command/gateway/http/body_json.h"

enum { HEAD_BYTES = 5, IS_PLAIN = 0, IS_LAST = 2 };

struct value *frames_read(struct arena *arena, const char *body, size_t size, struct fault *fault)
{
    uint32_t length = 0;
    if (size >= HEAD_BYTES)
        memcpy(&length, body + 1, sizeof length);
    if (size != HEAD_BYTES + (size_t)ntohl(length) || *body != IS_PLAIN) {
        fault_format(fault, "invalid_request",
                     "the body must be one uncompressed frame of " FRAMES_TYPE);
        return NULL;
    }
    if (body_json_count(body + HEAD_BYTES, size - HEAD_BYTES, fault) < 0)
        return NULL;
    return body_json_decode(arena, body + HEAD_BYTES, size - HEAD_BYTES, fault);
}

static void add_frame(struct buffer *out, char flags, const struct value *message)
{
    AUTO_BUFFER struct buffer json = {0};
    json_encode(&json, message);
    uint32_t length = htonl((uint32_t)json.size);
    buffer_add(out, &flags, 1);
    buffer_add(out, &length, sizeof length);
    buffer_add(out, json.data, json.size);
}

void frames_add(struct buffer *out, const struct value *message)
{
    add_frame(out, IS_PLAIN, message);
}

void frames_add_last(struct buffer *out, struct value *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *message = value_new(&arena, VALUE_MAP);
    value_set(message, "error", error);
    add_frame(out, IS_LAST, message);
}
