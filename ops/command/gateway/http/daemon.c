#include "ops/command/gateway/http/daemon.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    CONNECTION_BYTES = 24 << 10, /* which a request's line and headers must fit in */
    CLOSING_CONNECTIONS = 64,    /* dropped, and not yet closed */
    GRACE_MS = 500,              /* in a drain, for a new connection's request to arrive */
};

#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

static struct {
    struct MHD_Daemon *http;
    ev_io events;
    ev_timer timeout, grace;
    ev_prepare drained;
    char complaint[256]; /* libmicrohttpd's first */
} server;

static void run_server(void)
{
    MHD_run(server.http);
    MHD_UNSIGNED_LONG_LONG ms;
    ev_timer_stop(EV_DEFAULT, &server.timeout);
    if (MHD_get_timeout(server.http, &ms) == MHD_YES) {
        ev_timer_set(&server.timeout, (double)ms / 1000, 0);
        ev_timer_start(EV_DEFAULT, &server.timeout);
    }
}

static void on_events(struct ev_loop *loop, ev_io *watcher, int events)
{
    run_server();
}

static void on_timeout(struct ev_loop *loop, ev_timer *timer, int events)
{
    run_server();
}

static void run_soon(void)
{
    ev_feed_event(EV_DEFAULT, &server.events, EV_READ);
}

static enum MHD_Result on_request(void *rules, struct MHD_Connection *http, const char *path,
                                  const char *method, const char *version, const char *bytes,
                                  size_t *size, void **stream)
{
    if (!*stream)
        *stream = stream_open(rules, http, method, path, run_soon);
    return stream_advance(*stream, bytes, size);
}

static void on_completed(void *context, struct MHD_Connection *http, void **stream,
                         enum MHD_RequestTerminationCode how)
{
    if (*stream)
        stream_close(*stream, how == MHD_REQUEST_TERMINATED_COMPLETED_OK);
    *stream = NULL;
}

static void on_connection(void *context, struct MHD_Connection *http, void **connection,
                          enum MHD_ConnectionNotificationCode change)
{
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        *connection = connections_add(
            MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        connections_remove(*connection);
}

/* A URL is decoded after it has been split, so that %2F and %00 cannot change its route. */
static size_t leave_escaped(void *context, struct MHD_Connection *http, char *text)
{
    return strlen(text);
}

/* Only to explain a failed start. Later messages can quote a request, and so a key. */
__attribute__((format(printf, 2, 0))) static void on_complaint(void *context, const char *format,
                                                               va_list args)
{
    if (!server.http && !*server.complaint)
        vsnprintf(server.complaint, sizeof server.complaint, format, args);
}

static struct MHD_Daemon *start_library(const struct daemon_plan *plan)
{
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)plan->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)plan->private_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END},
    };
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, plan->listener},
        {MHD_OPTION_CONNECTION_LIMIT, plan->most_connections + CLOSING_CONNECTIONS},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES},
        {MHD_OPTION_CONNECTION_TIMEOUT, CONNECTIONS_IDLE_TIMEOUTS * plan->rules.timeout_ms / 1000},
        {plan->certificate ? MHD_OPTION_ARRAY : MHD_OPTION_END, 0, tls},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG |
                     (plan->certificate ? MHD_USE_TLS : 0);
    return MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, (void *)&plan->rules, MHD_OPTION_EXTERNAL_LOGGER,
        on_complaint, NULL, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL, MHD_OPTION_UNESCAPE_CALLBACK,
        leave_escaped, NULL, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

int daemon_start(const struct daemon_plan *plan, struct fault *fault)
{
    /* Some connections are left for those who are to be told that there is no room. */
    shares_set_total(SHARE_REQUESTS, plan->most_connections - plan->most_connections / 8);
    shares_set_total(SHARE_MEMORY, plan->memory_bytes);
    if (connections_start(plan->most_connections, plan->rules.timeout_ms, fault) < 0)
        return -1;
    server.http = start_library(plan);
    if (!server.http)
        return FAULT(fault, NULL, "cannot serve %s: %.*s",
                     plan->certificate ? "TLS with this certificate and key" : "HTTP",
                     (int)strcspn(server.complaint, "\n"), server.complaint);
    ev_io_init(&server.events, on_events,
               MHD_get_daemon_info(server.http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EV_READ);
    ev_io_start(EV_DEFAULT, &server.events);
    ev_init(&server.timeout, on_timeout);
    run_server();
    return 0;
}

static void end_if_drained(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    if (!stream_any_is_open() && (!connections_count() || !ev_is_active(&server.grace)))
        ev_break(loop, EVBREAK_ALL);
}

void daemon_drain(void)
{
    run_server();
    int listener = MHD_quiesce_daemon(server.http);
    close_fd(&listener);
    stream_drain();
    connections_drain();
    ev_timer_init(&server.grace, on_timeout, GRACE_MS / 1000.0, 0);
    ev_timer_start(EV_DEFAULT, &server.grace);
    ev_prepare_init(&server.drained, end_if_drained);
    ev_prepare_start(EV_DEFAULT, &server.drained);
}

void daemon_give_up(void)
{
    stream_abandon_all();
}

void daemon_stop(void)
{
    MHD_stop_daemon(server.http);
}
