#include "ops/command/gateway/http/answer.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/protocol/path.h"
#include "ops/command/gateway/http/fiber.h"
#include "ops/command/gateway/http/stream.h"
#include "ops/command/gateway/http/syntax.h"

/* A larger answer is counted against its tenant, and encoded aside. */
enum { SMALL_BYTES = 128 << 10, COPIES_OF_AN_ANSWER = 3 };

#define PUNCTUATION " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

static const char *const usual_headers[][2] = {
    {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

struct json_encoding {
    struct buffer *out;
    const struct value *value;
};

void answer_header(struct http_request *request, const char *name, const char *text)
{
    AUTO_BUFFER struct buffer inert = {0};
    syntax_encode(&inert, text, PUNCTUATION);
    value_set_str(request->stream->answer_headers, name, buffer_text(&inert));
}

void answer_as_attachment(struct http_request *request, const char *path)
{
    answer_header(request, "Content-Disposition",
                  syntax_attachment(request->arena, path_name(path)));
}

/* Says when to try again, or how, after a refusal of that status. */
static void advise(struct http_request *request, unsigned status)
{
    if (status == MHD_HTTP_UNAUTHORIZED)
        answer_header(request, "WWW-Authenticate", "Bearer realm=\"sandpool\"");
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        answer_header(request, "Retry-After",
                      DECIMAL(max_of(1, (request->retry_after_ms + 999) / 1000)));
}

static void complete_headers(struct http_request *request, unsigned status, const char *type)
{
    advise(request, status);
    if (type)
        answer_header(request, "Content-Type", type);
    for (size_t i = 0; i < COUNT_OF(usual_headers); i++)
        if (!value_get(request->stream->answer_headers, usual_headers[i][0]))
            answer_header(request, usual_headers[i][0], usual_headers[i][1]);
}

static int reserve(struct http_request *request, int64_t size)
{
    if (size <= SMALL_BYTES || request_reserve(request, size * COPIES_OF_AN_ANSWER) == 0)
        return 0;
    fault_append(&request->fault,
                 "; the request was carried out, but its answer is too large for now");
    return -1;
}

int answer_bytes(struct http_request *request, unsigned status, const char *type, const void *bytes,
                 size_t size)
{
    if (reserve(request, (int64_t)size) < 0)
        return -1;
    struct buffer body = {0};
    buffer_add(&body, bytes, size);
    complete_headers(request, status, type);
    stream_answer(request->stream, status, &body);
    return 0;
}

/* Roughly the bytes that it takes. */
static int64_t weigh(const struct value *value)
{
    int64_t weight = sizeof *value;
    if (value_is(value, VALUE_STR) || value_is(value, VALUE_BIN))
        return weight + (int64_t)value->size;
    for (size_t i = 0; i < value_count(value); i++)
        weight += weigh(value_at(value, i));
    return weight;
}

static void encode_now(void *context)
{
    const struct json_encoding *json = context;
    json_encode_tagged(json->out, json->value);
}

static int encode(struct http_request *request, struct buffer *out, const struct value *value)
{
    struct json_encoding json = {out, value};
    int64_t weight = weigh(value);
    if (reserve(request, weight) < 0)
        return -1;
    if (weight > SMALL_BYTES)
        fiber_work_aside(encode_now, &json);
    else
        encode_now(&json);
    return 0;
}

int answer_json(struct http_request *request, unsigned status, const struct value *value)
{
    AUTO_BUFFER struct buffer body = {0};
    if (encode(request, &body, value) < 0)
        return -1;
    buffer_add_text(&body, "\n");
    complete_headers(request, status, "application/json");
    stream_answer(request->stream, status, &body);
    return 0;
}

void answer_begin(struct http_request *request, unsigned status, const char *type, int64_t size)
{
    complete_headers(request, status, type);
    stream_begin(request->stream, status, size);
}

bool answer_has_begun(const struct http_request *request)
{
    return request->stream->status;
}

int answer_write(struct http_request *request, const void *bytes, size_t size)
{
    return stream_write(request->stream, bytes, size, &request->fault);
}

void answer_write_at_once(struct http_request *request, const void *bytes, size_t size)
{
    stream_write_at_once(request->stream, bytes, size);
}

void answer_begin_live(struct http_request *request, const char *type, const char *filler,
                       size_t size)
{
    answer_header(request, "X-Accel-Buffering", "no");
    answer_begin(request, MHD_HTTP_OK, type, ANSWER_UNKNOWN_SIZE);
    stream_keep_alive(request->stream, filler, size);
}

int answer_event(struct http_request *request, const struct value *event)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_add_text(&line, "data: ");
    if (encode(request, &line, event) < 0)
        return -1;
    buffer_add_text(&line, "\n\n");
    if (!answer_has_begun(request)) {
        static const char comment[] = ":\n\n";
        answer_begin_live(request, "text/event-stream; charset=utf-8", comment, sizeof comment - 1);
    }
    return answer_write(request, line.data, line.size);
}
