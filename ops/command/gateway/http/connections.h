/*
 * The open connections. One is *waiting* unless it carries a request that has been admitted. A
 * waiting one has a deadline, and the oldest gives way when there are too many, so clients that are
 * slow, idle or without a key cannot keep others out.
 */
#pragma once

#include <ev.h>
#include <sys/queue.h>

#include "common/base/fault.h"

struct http_connection {
    int fd; /* the server's */
    bool has_hung_up;
    /* Told when the client hangs up; may be NULL. */
    void (*on_hang_up)(void *context);
    void *context;

    TAILQ_ENTRY(http_connection) line;
    bool is_waiting, is_dropped;
    bool is_idle; /* it has had an answer, and no request since */
    ev_timer deadline;
};

/* A connection that has been answered may idle this many times `timeout_ms`. */
enum { CONNECTIONS_IDLE_TIMEOUTS = 3 };

/* A new connection has `timeout_ms` for its first request's headers. */
int connections_start(int64_t most, int64_t timeout_ms, struct fault *fault);
/* Drops the idle ones, now and from now on. */
void connections_drain(void);
int64_t connections_count(void);

struct http_connection *connections_add(int fd);
/* Call it before the socket is closed. */
void connections_remove(struct http_connection *connection);

void connections_set_busy(struct http_connection *connection);
void connections_set_idle(struct http_connection *connection);
/* After its last answer: the client has time to finish sending, and then to read that. */
void connections_linger(struct http_connection *connection);
/* The server then sees an end of file. */
void connections_drop(struct http_connection *connection);
/* Has the server look at the socket again. With epoll it misses an end that came with the last
 * bytes. */
void connections_show_end(const struct http_connection *connection);
