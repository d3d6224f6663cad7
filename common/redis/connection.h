/*
 * Stays connected to one server: it dials each address in turn, logs in, checks what the server is,
 * and dials again after a failure. Programs use redis.h, which also finds a master by Sentinel.
 */
#pragma once

#include <ev.h>

#include "common/redis/command.h"
#include "common/redis/redis_url.h"

struct redis_connection;

struct redis_owner {
    void (*on_up)(void *context);   /* may be NULL */
    void (*on_down)(void *context); /* only after an on_up; may be NULL */
    void *context;
    int64_t silence_ms; /* an awaited reply may take this long without a byte arriving */
    bool quiet;         /* the owner reports failures, so they are not logged */
    /*
     * Told of each failure; may be NULL. `lasting` means that trying again is futile until someone
     * changes something; diagnosis.h says what. Must not close the connection.
     */
    void (*on_failure)(void *context, const char *reason, bool lasting);
};

/* `url` must outlive it. If that names a master, nothing is dialled before connection_set_master.
 */
struct redis_connection *connection_open(struct ev_loop *loop, const struct redis_url *url,
                                         const struct redis_owner *owner);
/* These four are described in redis.h. */
void connection_close(struct redis_connection *connection);
bool connection_is_up(const struct redis_connection *connection);
void connection_reset(struct redis_connection *connection, const char *reason);
bool connection_send(struct redis_connection *connection, const struct command *command,
                     redis_callback *callback, void *context);

/* Moves to this master, unless it is the one in use. */
void connection_set_master(struct redis_connection *connection, const struct endpoint *master);
/* Counts as a failure only before the first master: a known one stays in use. */
void connection_miss_master(struct redis_connection *connection, const char *reason, bool lasting);

unsigned connection_failure_count(const struct redis_connection *connection);
const struct fault *connection_last_failure(const struct redis_connection *connection);
