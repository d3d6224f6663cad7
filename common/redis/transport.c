#include "common/redis/transport.h"

#include <fcntl.h>
#include <hiredis/async.h>
#include <hiredis/hiredis.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "common/redis/diagnosis.h"
#include "common/redis/tls.h"

enum { SEND_BUFFER = 8 << 20 };

struct sent_command {
    struct transport *transport;
    redis_callback *callback;
    void *context;
    bool optional;
    char name[16];
};

/* Strings are borrowed from the reply. */
static struct value *convert(struct arena *arena, const redisReply *reply)
{
    struct value *value;
    switch (reply->type) {
    case REDIS_REPLY_INTEGER:
        return value_new_int(arena, reply->integer);
    case REDIS_REPLY_ARRAY:
        value = value_new(arena, VALUE_LIST);
        for (size_t i = 0; i < reply->elements; i++)
            value_push(value, convert(arena, reply->element[i]));
        return value;
    case REDIS_REPLY_NIL:
        return value_new(arena, VALUE_NIL);
    default:
        value = value_new_bin(arena, reply->str, reply->len);
        value->type = VALUE_STR;
        return value;
    }
}

static void lose(struct transport *transport, const char *reason)
{
    transport->owner.on_lost(transport->owner.context, reason);
}

/* hiredis has only errno for a failure of TLS, and that is left over from something else. */
static void lose_socket(struct transport *transport, const char *reason)
{
    AUTO_FREE char *told = transport->tls && transport->live ? tls_explain(transport->tls) : NULL;
    lose(transport, told ? told : *reason ? reason : "the connection was closed");
}

/* The timer ends a wait for a reply, or an idle spell. */
static void watch_silence(struct transport *transport)
{
    ev_now_update(transport->loop);
    transport->silence.repeat = (double)(transport->owner.silence_ms + transport->blocks_ms) / 1000;
    ev_timer_again(transport->loop, &transport->silence);
}

static void on_silence(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct transport *transport = timer->data;
    if (transport->awaited)
        lose(transport, transport->answered ? "it stopped answering" : "the wait timed out");
    else
        transport->owner.on_idle(transport->owner.context);
}

static void take_error(const struct sent_command *sent, const char *error)
{
    /* Other errors are about the server's state, and any command would have met them. */
    bool is_declined = diagnosis_of(error)->lasting && !starts_with(error, "DENIED");
    if (is_declined && sent->optional)
        return;
    AUTO_FREE char *reason = must_format("%s (in reply to %s)", error, sent->name);
    lose(sent->transport, is_declined ? reason : error);
}

static void on_reply(redisAsyncContext *hiredis, void *raw, void *data)
{
    AUTO_FREE struct sent_command *sent = data;
    struct transport *transport = sent->transport;
    const redisReply *reply = raw;
    bool is_error = reply && reply->type == REDIS_REPLY_ERROR;
    transport->answered |= reply != NULL;
    if (!reply)
        lose_socket(transport, hiredis->c.errstr);
    else if (is_error)
        take_error(sent, reply->str);
    if (--transport->awaited == 0)
        transport->blocks_ms = 0;
    AUTO_ARENA struct arena arena = {0};
    if (!sent->callback)
        return;
    if (!reply || !transport->live)
        sent->callback(sent->context, NULL);
    else
        sent->callback(sent->context,
                       is_error ? value_new(&arena, VALUE_NIL) : convert(&arena, reply));
}

bool transport_send(struct transport *transport, const struct command *command,
                    redis_callback *callback, void *context)
{
    struct sent_command *sent = must_alloc(sizeof *sent);
    *sent = (struct sent_command){transport, callback, context, command->optional};
    snprintf(sent->name, sizeof sent->name, "%.*s", (int)command->sizes[0], command->words[0]);
    if (!transport->hiredis ||
        redisAsyncCommandArgv(transport->hiredis, on_reply, sent, command->count,
                              (const char **)command->words, command->sizes) != REDIS_OK) {
        free(sent);
        return false;
    }
    transport->blocks_ms = max_of(transport->blocks_ms, command->blocks_ms);
    if (transport->awaited++ == 0 || command->blocks_ms)
        watch_silence(transport);
    return true;
}

static void on_io(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct transport *transport = watcher->data;
    if (transport->tls)
        tls_forget_errors();
    if (events & EV_READ)
        redisAsyncHandleRead(transport->hiredis);
    else
        redisAsyncHandleWrite(transport->hiredis);
    /* A small write proves nothing, as the kernel takes it even when the peer is gone. */
    bool progress = events & EV_READ || ev_is_active(&transport->writer);
    if (transport->live && progress)
        watch_silence(transport);
}

/* hiredis's hooks into the event loop. Its stock adapter cannot tell us of progress. */
static void want_read(void *data)
{
    struct transport *transport = data;
    if (transport->live)
        ev_io_start(transport->loop, &transport->reader);
}

static void want_write(void *data)
{
    struct transport *transport = data;
    if (!transport->live || ev_is_active(&transport->writer))
        return;
    ev_io_start(transport->loop, &transport->writer);
    if (transport->connected)
        ev_feed_event(transport->loop, &transport->writer, EV_WRITE);
}

static void stop_read(void *data)
{
    struct transport *transport = data;
    ev_io_stop(transport->loop, &transport->reader);
}

static void stop_write(void *data)
{
    struct transport *transport = data;
    ev_io_stop(transport->loop, &transport->writer);
}

static void on_freed(void *data)
{
    struct transport *transport = data;
    lose_socket(transport, transport->hiredis->c.errstr);
    transport->tls = NULL;
    transport->hiredis = NULL;
}

static void on_connect(const redisAsyncContext *hiredis, int status)
{
    struct transport *transport = hiredis->data;
    transport->connected = status == REDIS_OK;
}

static bool attach(struct transport *transport, redisAsyncContext *hiredis)
{
    transport->connected = transport->answered = false;
    if (!hiredis || hiredis->err) {
        lose(transport, hiredis ? hiredis->c.errstr : "out of memory");
        if (hiredis)
            redisAsyncFree(hiredis);
        return false;
    }
    transport->hiredis = hiredis;
    transport->live = true;
    fcntl(hiredis->c.fd, F_SETFD, FD_CLOEXEC);
    ev_io_set(&transport->reader, hiredis->c.fd, EV_READ);
    ev_io_set(&transport->writer, hiredis->c.fd, EV_WRITE);
    hiredis->data = hiredis->ev.data = transport;
    hiredis->ev.addRead = want_read;
    hiredis->ev.delRead = stop_read;
    hiredis->ev.addWrite = want_write;
    hiredis->ev.delWrite = stop_write;
    hiredis->ev.cleanup = on_freed;
    redisAsyncSetConnectCallback(hiredis, on_connect);
    return true;
}

bool transport_dial_unix(struct transport *transport, const char *path)
{
    if (!attach(transport, redisAsyncConnectUnix(path)))
        return false;
    /* hiredis moves the whole unsent rest after every partial write; keep those few. */
    int fd = transport->hiredis->c.fd, size = SEND_BUFFER;
    if (setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof size) < 0)
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    return true;
}

bool transport_dial_tcp(struct transport *transport, const char *address, int port,
                        const char *tls_host)
{
    redisAsyncContext *hiredis = redisAsyncConnect(address, port);
    if (tls_host && hiredis && !hiredis->err) {
        transport->tls = tls_begin(&hiredis->c, tls_host);
        hiredis->err = transport->tls ? 0 : REDIS_ERR_IO;
    }
    return attach(transport, hiredis);
}

void transport_init(struct transport *transport, struct ev_loop *loop,
                    const struct transport_owner *owner)
{
    *transport = (struct transport){.loop = loop, .owner = *owner};
    ev_init(&transport->reader, on_io);
    ev_init(&transport->writer, on_io);
    ev_init(&transport->silence, on_silence);
    /* After a pause of this process, bytes that are already here count before the time-out. */
    ev_set_priority(&transport->silence, EV_MINPRI);
    transport->reader.data = transport->writer.data = transport->silence.data = transport;
}

void transport_abandon(struct transport *transport)
{
    transport->live = false;
    ev_io_stop(transport->loop, &transport->reader);
    ev_io_stop(transport->loop, &transport->writer);
    ev_timer_stop(transport->loop, &transport->silence);
}

void transport_close(struct transport *transport)
{
    if (transport->hiredis)
        redisAsyncFree(transport->hiredis);
}
