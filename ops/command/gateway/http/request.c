#include "ops/command/gateway/http/request.h"

#include <inttypes.h>
#include <string.h>

#include "ops/command/gateway/http/body_json.h"
#include "ops/command/gateway/http/fiber.h"
#include "ops/command/gateway/http/stream.h"

enum {
    READ_BYTES = 64 << 10,
    QUICK_JSON_BYTES = 256 << 10, /* more is decoded aside */
    COPIES_OF_A_BODY = 5,         /* on its way to Redis */
    BYTES_PER_VALUE = 160,
};

struct json_decoding {
    struct http_request *request;
    const struct buffer *text;
    int64_t values;
    struct value *map;
};

const char *request_parameter(const struct http_request *request, const char *name)
{
    return value_get_str(request->parameters, name);
}

const char *request_query(const struct http_request *request, const char *name)
{
    return value_get_str(request->query, name);
}

const char *request_header(const struct http_request *request, const char *name)
{
    for (size_t i = 0; i < value_count(request->headers); i++)
        if (strcasecmp(value_key_at(request->headers, i), name) == 0)
            return value_str(value_at(request->headers, i));
    return NULL;
}

const char *request_credentials(const struct http_request *request, const char *scheme)
{
    const char *header = request_header(request, "Authorization");
    size_t size = strlen(scheme);
    if (!header || strncasecmp(header, scheme, size) != 0 || header[size] != ' ')
        return NULL;
    return header + size + strspn(header + size, " ");
}

int64_t request_body_size(const struct http_request *request)
{
    return request->stream->body_size;
}

ssize_t request_read(struct http_request *request, void *bytes, size_t most)
{
    return stream_read(request->stream, bytes, most, &request->fault);
}

int request_reserve(struct http_request *request, int64_t bytes)
{
    if (bytes <= 0 || stream_reserve(request->stream, bytes))
        return 0;
    return REFUSE(request, "overloaded", REQUEST_NO_MEMORY);
}

int request_reserve_passing(struct http_request *request, int64_t bytes)
{
    if (request_reserve(request, bytes - request->passing_bytes) < 0)
        return -1;
    request->passing_bytes = max_of(request->passing_bytes, bytes);
    return 0;
}

static int read_whole(struct http_request *request, struct buffer *body, int64_t most)
{
    for (int64_t reserved = 0;;) {
        int64_t known = max_of(request_body_size(request), (int64_t)body->size);
        if (known > most)
            return REFUSE(request, "too_large",
                          "the body is over the limit of %" PRId64
                          " bytes; large files have a route of their own",
                          most);
        if (request_reserve(request, (known - reserved) * COPIES_OF_A_BODY) < 0)
            return -1;
        reserved = known;
        size_t room = request_body_size(request) < 0 ? READ_BYTES : (size_t)known - body->size + 1;
        ssize_t got = request_read(request, buffer_reserve(body, room), room);
        if (got <= 0)
            return (int)got;
        buffer_grew(body, (size_t)got);
    }
}

struct value *request_body(struct http_request *request, int64_t most)
{
    AUTO_BUFFER struct buffer body = {0};
    if (read_whole(request, &body, most) < 0)
        return NULL;
    return value_new_bin(request->arena, arena_copy(request->arena, body.data, body.size),
                         body.size);
}

static void count_values(void *context)
{
    struct json_decoding *json = context;
    json->values = body_json_count(json->text->data, json->text->size, &json->request->fault);
}

static void decode_values(void *context)
{
    struct json_decoding *json = context;
    json->map = body_json_decode(json->request->arena, json->text->data, json->text->size,
                                 &json->request->fault);
}

static void perform(void (*step)(void *context), struct json_decoding *json)
{
    if (json->text->size > QUICK_JSON_BYTES)
        fiber_work_aside(step, json);
    else
        step(json);
}

struct value *request_json(struct http_request *request)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_decoding json = {request, &text};
    if (read_whole(request, &text, request->stream->rules->most_json_bytes(request->tenant)) < 0)
        return NULL;
    perform(count_values, &json);
    if (json.values < 0 || request_reserve(request, json.values * BYTES_PER_VALUE) < 0)
        return NULL;
    perform(decode_values, &json);
    return json.map;
}
