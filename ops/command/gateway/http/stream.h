/*
 * One request and its answer, between libmicrohttpd's callbacks and the fiber of its handler. It
 * holds a little of each body, and makes either side wait for the other. It frees itself once both
 * are done with it.
 */
#pragma once

#include <microhttpd.h>
#include <signal.h>

#include "common/base/value.h"
#include "ops/command/gateway/http/connections.h"
#include "ops/command/gateway/http/shares.h"

struct http_stream;

struct stream_rules {
    void (*serve)(struct http_stream *stream); /* runs on the fiber */
    int64_t timeout_ms;                        /* how long a body may stall */
    int64_t (*most_json_bytes)(const char *tenant);
};

enum stream_arrival { ARRIVED_HEAD, ARRIVING_BODY, ARRIVED_WHOLE };

struct http_stream {
    struct arena arena;
    const struct stream_rules *rules;
    const char *method, *path;
    struct value *headers, *query; /* pairs as they came, with the headers' names in lower case */
    int64_t body_size;             /* -1 if it comes in chunks */
    struct value *answer_headers;
    unsigned status;                  /* 0 until the answer begins */
    volatile sig_atomic_t *tell_gone; /* may be NULL */

    /* The rest is this module's own. */
    LIST_ENTRY(http_stream) others;
    struct MHD_Connection *http;        /* NULL once the server is done, */
    struct http_connection *connection; /* as is this */
    void (*run_server_soon)(void);
    struct fiber *fiber; /* NULL once the handler is done */
    const char *tenant;
    int64_t held[SHARE_KINDS];
    bool is_suspended, is_gone;

    enum stream_arrival arrival;
    bool wants_body;
    struct buffer inbox;
    int64_t allowance_ms; /* how long the body may yet be awaited */

    int64_t answer_size; /* -1 if it is not known */
    struct buffer outbox;
    size_t outbox_sent;
    bool is_streamed, is_complete;
    bool is_lingering; /* it was answered early, and the rest of the body is thrown away */
    ev_timer silence;
    const char *keep_alive;
    size_t keep_alive_size;
};

/* For the server. stream_open starts the handler, and stream_advance takes each call of MHD. */
struct http_stream *stream_open(const struct stream_rules *rules, struct MHD_Connection *http,
                                const char *method, const char *path,
                                void (*run_server_soon)(void));
enum MHD_Result stream_advance(struct http_stream *stream, const char *bytes, size_t *size);
void stream_close(struct http_stream *stream, bool was_answered);
/* From now on, each answer is its connection's last. */
void stream_drain(void);
bool stream_any_is_open(void);
void stream_abandon_all(void);

/* For the handler. Once a tenant's request is admitted, its connection is not dropped for room. */
bool stream_admit(struct http_stream *stream, const char *tenant);
bool stream_reserve(struct http_stream *stream, int64_t bytes);
ssize_t stream_read(struct http_stream *stream, void *bytes, size_t most, struct fault *fault);

/* Takes over `body`. */
void stream_answer(struct http_stream *stream, unsigned status, struct buffer *body);
void stream_begin(struct http_stream *stream, unsigned status, int64_t size);
int stream_write(struct http_stream *stream, const void *bytes, size_t size, struct fault *fault);
void stream_write_at_once(struct http_stream *stream, const void *bytes, size_t size);
void stream_keep_alive(struct http_stream *stream, const char *bytes, size_t size);
/* Cuts the connection, unless the answer is complete. */
void stream_abandon(struct http_stream *stream);
