/*
 * One socket to Redis on the event loop: it sends commands, matches replies with them and notices
 * silence. Only this module and `tls` use hiredis. The owner decides what follows a loss.
 */
#pragma once

#include <ev.h>

#include "common/redis/command.h"

struct transport_owner {
    /* The owner must call transport_abandon. It may be told again, even after it has done so. */
    void (*on_lost)(void *context, const char *reason);
    /* Nothing has been sent or awaited for `silence_ms`. */
    void (*on_idle)(void *context);
    void *context;
    int64_t silence_ms;
};

/* Embedded in its owner, which may read `connected` and `answered`. Must not be moved. */
struct transport {
    struct ev_loop *loop;
    struct transport_owner owner;
    struct redisAsyncContext *hiredis; /* NULL between transport_close and the next dial */
    struct ssl_st *tls;                /* belongs to `hiredis`; NULL without TLS */
    bool live;                         /* dialled, and not abandoned since */
    bool connected, answered;          /* since the last dial */
    ev_io reader, writer;
    ev_timer silence;
    int64_t blocks_ms;
    size_t awaited;
};

void transport_init(struct transport *transport, struct ev_loop *loop,
                    const struct transport_owner *owner);
/* The transport must be closed. These return false if `on_lost` has been called already. */
bool transport_dial_unix(struct transport *transport, const char *path);
/* `tls_host` is whom the server must prove to be, or NULL for no TLS. */
bool transport_dial_tcp(struct transport *transport, const char *address, int port,
                        const char *tls_host);
/* Returns false, without calling back, if there is no socket. `callback` may be NULL. */
bool transport_send(struct transport *transport, const struct command *command,
                    redis_callback *callback, void *context);
/* Stops all reading and writing. Safe within a callback. */
void transport_abandon(struct transport *transport);
/* Frees an abandoned socket; waiting callbacks get NULL. Not to be called from a callback. */
void transport_close(struct transport *transport);
