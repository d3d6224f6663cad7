#include "ops/command/gateway/http/stream.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ops/command/gateway/http/early_answer.h"
#include "ops/command/gateway/http/fiber.h"
#include "ops/command/gateway/metrics/metrics.h"

enum {
    MOST_BUFFERED_BYTES = 60 << 10, /* of either body, before the other side must wait */
    MOST_IGNORED_BYTES = 1 << 20,
    BLOCK_BYTES = 64 << 10,
    CHUNKED_BLOCK_BYTES = 256, /* chunks are built in the connection's own memory */
    LEAST_BYTES_PER_MS = 4,
    KEEP_ALIVE_S = 15,
};

/* Whose share of memory the public routes use. It is no tenant's name. */
#define STRANGERS ""

static LIST_HEAD(, http_stream) open_streams;
static bool is_draining;

static void suspend(struct http_stream *stream)
{
    if (!stream->is_suspended)
        MHD_suspend_connection(stream->http);
    stream->is_suspended = true;
}

static void resume(struct http_stream *stream)
{
    if (!stream->is_suspended)
        return;
    MHD_resume_connection(stream->http);
    stream->run_server_soon();
    stream->is_suspended = false;
}

static void mark_gone(struct http_stream *stream)
{
    stream->is_gone = true;
    if (stream->tell_gone)
        *stream->tell_gone = 1;
    fiber_wake(stream->fiber);
}

static void cut(struct http_stream *stream)
{
    mark_gone(stream);
    if (stream->http)
        connections_drop(stream->connection);
    resume(stream);
}

void stream_abandon(struct http_stream *stream)
{
    if (!stream->is_complete)
        cut(stream);
}

/* What a client sent before it hung up is still read, since a job with an id is to run. */
static void on_hang_up(void *context)
{
    struct http_stream *stream = context;
    if (stream->arrival == ARRIVED_WHOLE)
        stream_abandon(stream);
}

static void give_back_shares(struct http_stream *stream)
{
    for (enum share_kind kind = 0; kind < SHARE_KINDS; kind++)
        if (stream->held[kind])
            shares_give_back(stream->tenant, kind, stream->held[kind]);
    memset(stream->held, 0, sizeof stream->held);
}

static void free_if_done(struct http_stream *stream)
{
    if (stream->fiber || stream->http)
        return;
    give_back_shares(stream);
    LIST_REMOVE(stream, others);
    buffer_free(&stream->inbox);
    buffer_free(&stream->outbox);
    arena_free(&stream->arena);
    free(stream);
}

static void run_handler(void *context)
{
    struct http_stream *stream = context;
    stream->fiber = fiber_current();
    int64_t started_us = monotonic_us();
    gateway_metrics_add(GATEWAY_REQUESTS_OPEN, 1);
    stream->rules->serve(stream);
    gateway_metrics_add(GATEWAY_REQUESTS_OPEN, -1);
    gateway_metrics_count_request(stream->path, stream->status, monotonic_us() - started_us);
    stream->fiber = NULL;
    stream->tell_gone = NULL;
    stream->is_complete = true;
    ev_timer_stop(EV_DEFAULT, &stream->silence);
    if (stream->is_lingering) {
        give_back_shares(stream);
        arena_free(&stream->arena);
    }
    resume(stream);
    free_if_done(stream);
}

static enum MHD_Result take_pair(void *context, enum MHD_ValueKind kind, const char *key,
                                 const char *text)
{
    struct http_stream *stream = context;
    char *name = arena_text(&stream->arena, key);
    size_t size = text ? strlen(text) : 0;
    if (kind == MHD_HEADER_KIND) {
        for (char *at = name; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        while (size && isblank((unsigned char)text[size - 1]))
            size--;
    }
    value_add_pair(kind == MHD_HEADER_KIND ? stream->headers : stream->query,
                   value_new_str(&stream->arena, name), value_new_strn(&stream->arena, text, size));
    return MHD_YES;
}

static void on_silence(struct ev_loop *loop, ev_timer *silence, int events)
{
    struct http_stream *stream = silence->data;
    if (!stream->outbox.size)
        buffer_add(&stream->outbox, stream->keep_alive, stream->keep_alive_size);
    resume(stream);
}

static void read_head(struct http_stream *stream, const char *method, const char *path)
{
    struct arena *arena = &stream->arena;
    stream->method = arena_text(arena, method);
    stream->path = arena_text(arena, path);
    stream->headers = value_new(arena, VALUE_MAP);
    stream->query = value_new(arena, VALUE_MAP);
    stream->answer_headers = value_new(arena, VALUE_MAP);
    MHD_get_connection_values(stream->http, MHD_HEADER_KIND, take_pair, stream);
    MHD_get_connection_values(stream->http, MHD_GET_ARGUMENT_KIND, take_pair, stream);
    const struct value *length = value_get(stream->headers, "content-length");
    stream->body_size = value_get(stream->headers, "transfer-encoding") ? -1
                        : length ? value_int(length, INT64_MAX)
                                 : 0;
}

struct http_stream *stream_open(const struct stream_rules *rules, struct MHD_Connection *http,
                                const char *method, const char *path, void (*run_server_soon)(void))
{
    struct http_stream *stream = must_alloc(sizeof *stream);
    *stream = (struct http_stream){.rules = rules,
                                   .http = http,
                                   .run_server_soon = run_server_soon,
                                   .allowance_ms = rules->timeout_ms};
    LIST_INSERT_HEAD(&open_streams, stream, others);
    stream->connection =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    stream->connection->on_hang_up = on_hang_up;
    stream->connection->context = stream;
    ev_timer_init(&stream->silence, on_silence, 0, KEEP_ALIVE_S);
    stream->silence.data = stream;
    read_head(stream, method, path);
    if (stream->connection->is_dropped || !fiber_start(run_handler, stream))
        cut(stream);
    return stream;
}

static ssize_t give_bytes(void *context, uint64_t position, char *bytes, size_t most)
{
    struct http_stream *stream = context;
    size_t size =
        (size_t)min_of((int64_t)most, (int64_t)(stream->outbox.size - stream->outbox_sent));
    if (stream->is_gone)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (!size) {
        if (stream->is_complete)
            return stream->answer_size < 0 ? MHD_CONTENT_READER_END_OF_STREAM
                                           : MHD_CONTENT_READER_END_WITH_ERROR;
        suspend(stream);
        return 0;
    }
    memcpy(bytes, stream->outbox.data + stream->outbox_sent, size);
    stream->outbox_sent += size;
    if (stream->outbox_sent == stream->outbox.size) {
        buffer_free(&stream->outbox);
        stream->outbox_sent = 0;
        fiber_wake(stream->fiber);
    }
    return (ssize_t)size;
}

static struct MHD_Response *make_response(struct http_stream *stream)
{
    if (!stream->is_streamed)
        return MHD_create_response_from_buffer(stream->outbox.size, stream->outbox.data,
                                               MHD_RESPMEM_PERSISTENT);
    bool is_sized = stream->answer_size >= 0;
    return MHD_create_response_from_callback(
        is_sized ? (uint64_t)stream->answer_size : MHD_SIZE_UNKNOWN,
        is_sized ? BLOCK_BYTES : CHUNKED_BLOCK_BYTES, give_bytes, stream, NULL);
}

static enum MHD_Result queue_answer(struct http_stream *stream)
{
    struct MHD_Response *response = make_response(stream);
    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < value_count(stream->answer_headers); i++)
        MHD_add_response_header(response, value_key_at(stream->answer_headers, i),
                                value_str(value_at(stream->answer_headers, i)));
    if (is_draining)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    enum MHD_Result result = MHD_queue_response(stream->http, stream->status, response);
    MHD_destroy_response(response);
    return result;
}

static void take_bytes(struct http_stream *stream, const char *bytes, size_t size)
{
    if (stream->is_lingering)
        return;
    buffer_add(&stream->inbox, bytes, size);
    fiber_wake(stream->fiber);
    if (stream->inbox.size >= MOST_BUFFERED_BYTES)
        suspend(stream);
}

/* MHD calls after the head, for each piece of the body and at its end, and again after a resume. */
enum MHD_Result stream_advance(struct http_stream *stream, const char *bytes, size_t *size)
{
    if (stream->is_gone)
        return MHD_NO;
    if (*size) {
        gateway_metrics_add(GATEWAY_RECEIVED_BYTES, (int64_t)*size);
        take_bytes(stream, bytes, *size);
        *size = 0;
        return MHD_YES;
    }
    if (stream->arrival == ARRIVED_HEAD) {
        /* Going on tells a client that expects `100 Continue` to send its body. */
        if (!stream->body_size || stream->wants_body || stream->is_lingering)
            stream->arrival = ARRIVING_BODY;
        else
            suspend(stream);
        return MHD_YES;
    }
    stream->arrival = ARRIVED_WHOLE;
    fiber_wake(stream->fiber);
    if (stream->connection->has_hung_up)
        stream_abandon(stream);
    if (stream->is_gone || stream->is_lingering)
        return MHD_NO;
    if (stream->status)
        return queue_answer(stream);
    suspend(stream);
    return MHD_YES;
}

void stream_close(struct http_stream *stream, bool was_answered)
{
    stream->connection->on_hang_up = NULL;
    connections_set_idle(stream->connection);
    stream->connection = NULL;
    stream->http = NULL;
    stream->is_suspended = false;
    if (!stream->is_complete && (!was_answered || same(stream->method, "HEAD")))
        mark_gone(stream);
    fiber_wake(stream->fiber);
    free_if_done(stream);
}

void stream_drain(void)
{
    is_draining = true;
}

bool stream_any_is_open(void)
{
    return !LIST_EMPTY(&open_streams);
}

void stream_abandon_all(void)
{
    for (struct http_stream *each = LIST_FIRST(&open_streams); each; each = LIST_NEXT(each, others))
        cut(each);
}

static bool take_share(struct http_stream *stream, enum share_kind kind, int64_t amount)
{
    bool is_taken = shares_take(stream->tenant, kind, amount);
    stream->held[kind] += is_taken ? amount : 0;
    return is_taken;
}

bool stream_admit(struct http_stream *stream, const char *tenant)
{
    stream->tenant = tenant ? tenant : STRANGERS;
    if (!tenant)
        return true;
    if (!take_share(stream, SHARE_REQUESTS, 1))
        return false;
    if (stream->http)
        connections_set_busy(stream->connection);
    return true;
}

bool stream_reserve(struct http_stream *stream, int64_t bytes)
{
    return stream->tenant && take_share(stream, SHARE_MEMORY, bytes);
}

static int report_gone(struct fault *fault)
{
    return FAULT(fault, "cancelled", "the client has gone");
}

/* Waiting uses up the allowance, and bytes earn it back, so a trickle ends as a stall does. */
static int await_bytes(struct http_stream *stream, struct fault *fault)
{
    stream->wants_body = true;
    while (!stream->inbox.size && stream->arrival != ARRIVED_WHOLE) {
        if (stream->is_gone || stream->is_lingering)
            return report_gone(fault);
        if (stream->allowance_ms <= 0)
            return FAULT(fault, "too_slow", "the body stalled, or came at under %d KB a second",
                         LEAST_BYTES_PER_MS);
        if (stream->connection->has_hung_up)
            connections_show_end(stream->connection);
        resume(stream);
        int64_t since_ms = monotonic_ms();
        fiber_wait_at_most(stream->allowance_ms);
        stream->allowance_ms -= monotonic_ms() - since_ms;
    }
    return 0;
}

ssize_t stream_read(struct http_stream *stream, void *bytes, size_t most, struct fault *fault)
{
    if (!stream->body_size)
        return 0;
    if (await_bytes(stream, fault) < 0)
        return -1;
    int64_t size = min_of((int64_t)most, (int64_t)stream->inbox.size);
    if (!size)
        return 0;
    if (bytes)
        memcpy(bytes, stream->inbox.data, (size_t)size);
    buffer_drop_front(&stream->inbox, (size_t)size);
    stream->allowance_ms =
        min_of(stream->allowance_ms + size / LEAST_BYTES_PER_MS, stream->rules->timeout_ms);
    return size;
}

/* Whether the server is ready for an answer. A refusal does not wait for the rest of the body. */
static bool finish_body(struct http_stream *stream, unsigned status)
{
    struct fault ignored;
    ssize_t got = status < MHD_HTTP_BAD_REQUEST;
    for (int64_t left = MOST_IGNORED_BYTES; got > 0 && left > 0; left -= got)
        got = stream_read(stream, NULL, (size_t)left, &ignored);
    return !stream->body_size || stream->arrival == ARRIVED_WHOLE;
}

void stream_answer(struct http_stream *stream, unsigned status, struct buffer *body)
{
    if (!finish_body(stream, status) && !stream->is_gone) {
        early_answer_send(stream->http, status, stream->answer_headers, body);
        connections_linger(stream->connection);
        stream->is_lingering = true;
    }
    stream->status = status;
    gateway_metrics_add(GATEWAY_SENT_BYTES, (int64_t)body->size);
    stream->outbox = *body;
    *body = (struct buffer){0};
    stream->is_complete = true;
    resume(stream);
}

void stream_begin(struct http_stream *stream, unsigned status, int64_t size)
{
    if (!finish_body(stream, status))
        cut(stream);
    stream->status = status;
    stream->answer_size = size;
    stream->is_streamed = true;
    resume(stream);
}

void stream_write_at_once(struct http_stream *stream, const void *bytes, size_t size)
{
    if (stream->is_gone || !stream->http || !size)
        return;
    gateway_metrics_add(GATEWAY_SENT_BYTES, (int64_t)size);
    buffer_add(&stream->outbox, bytes, size);
    if (stream->keep_alive)
        ev_timer_again(EV_DEFAULT, &stream->silence);
    resume(stream);
}

int stream_write(struct http_stream *stream, const void *bytes, size_t size, struct fault *fault)
{
    while (stream->http && !stream->is_gone && stream->outbox.size >= MOST_BUFFERED_BYTES)
        fiber_wait();
    if (stream->is_gone)
        return report_gone(fault);
    stream_write_at_once(stream, bytes, size);
    return 0;
}

void stream_keep_alive(struct http_stream *stream, const char *bytes, size_t size)
{
    stream->keep_alive = bytes;
    stream->keep_alive_size = size;
    ev_timer_again(EV_DEFAULT, &stream->silence);
}
