#include "ops/command/gateway/http/connections.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "ops/command/gateway/metrics/metrics.h"

enum { EVENTS_AT_ONCE = 64 };

static struct {
    TAILQ_HEAD(, http_connection) waiting; /* oldest first */
    int64_t count, most, timeout_ms;       /* dropped ones do not count */
    bool is_draining;
    /* An epoll of our own, since the server does not watch a connection that awaits its answer. */
    ev_io hang_ups;
} all = {TAILQ_HEAD_INITIALIZER(all.waiting)};

static void on_hang_ups(struct ev_loop *loop, ev_io *watcher, int unused)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(watcher->fd, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        struct http_connection *connection = events[i].data.ptr;
        connection->has_hung_up = true;
        connections_show_end(connection);
        if (connection->on_hang_up)
            connection->on_hang_up(connection->context);
    }
}

int connections_start(int64_t most, int64_t timeout_ms, struct fault *fault)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0)
        return FAULT_ERRNO(fault, NULL, "cannot watch connections");
    all.most = most;
    gateway_metrics_set(GATEWAY_MOST_CONNECTIONS, most);
    all.timeout_ms = timeout_ms;
    ev_io_init(&all.hang_ups, on_hang_ups, fd, EV_READ);
    ev_io_start(EV_DEFAULT, &all.hang_ups);
    return 0;
}

static void leave_line(struct http_connection *connection)
{
    if (connection->is_waiting)
        TAILQ_REMOVE(&all.waiting, connection, line);
    connection->is_waiting = connection->is_idle = false;
    ev_timer_stop(EV_DEFAULT, &connection->deadline);
}

static void join_line(struct http_connection *connection, int64_t patience_ms)
{
    leave_line(connection);
    if (connection->is_dropped)
        return;
    TAILQ_INSERT_TAIL(&all.waiting, connection, line);
    connection->is_waiting = true;
    ev_timer_set(&connection->deadline, (double)patience_ms / 1000, 0);
    ev_timer_start(EV_DEFAULT, &connection->deadline);
}

static void on_deadline(struct ev_loop *loop, ev_timer *deadline, int events)
{
    connections_drop(deadline->data);
}

void connections_drain(void)
{
    all.is_draining = true;
    for (struct http_connection *each = TAILQ_FIRST(&all.waiting), *next; each; each = next) {
        next = TAILQ_NEXT(each, line);
        if (each->is_idle)
            connections_drop(each);
    }
}

int64_t connections_count(void)
{
    return all.count;
}

struct http_connection *connections_add(int fd)
{
    struct http_connection *connection = must_alloc(sizeof *connection);
    connection->fd = fd;
    ev_init(&connection->deadline, on_deadline);
    connection->deadline.data = connection;
    join_line(connection, all.timeout_ms);
    gateway_metrics_add(GATEWAY_CONNECTIONS, 1);
    if (++all.count > all.most) {
        gateway_metrics_add(GATEWAY_CONNECTIONS_DROPPED, 1);
        connections_drop(TAILQ_FIRST(&all.waiting));
    }
    struct epoll_event event = {EPOLLRDHUP | EPOLLONESHOT, {.ptr = connection}};
    if (epoll_ctl(all.hang_ups.fd, EPOLL_CTL_ADD, fd, &event) < 0)
        connections_drop(connection);
    return connection;
}

void connections_remove(struct http_connection *connection)
{
    epoll_ctl(all.hang_ups.fd, EPOLL_CTL_DEL, connection->fd, NULL);
    leave_line(connection);
    all.count -= !connection->is_dropped;
    gateway_metrics_add(GATEWAY_CONNECTIONS, -1);
    free(connection);
}

void connections_set_busy(struct http_connection *connection)
{
    leave_line(connection);
}

void connections_set_idle(struct http_connection *connection)
{
    join_line(connection, CONNECTIONS_IDLE_TIMEOUTS * all.timeout_ms);
    connection->is_idle = true;
    if (connection->has_hung_up || all.is_draining)
        connections_drop(connection);
}

void connections_linger(struct http_connection *connection)
{
    shutdown(connection->fd, SHUT_WR);
    join_line(connection, all.timeout_ms);
}

void connections_drop(struct http_connection *connection)
{
    shutdown(connection->fd, SHUT_RDWR);
    leave_line(connection);
    all.count -= !connection->is_dropped;
    connection->is_dropped = true;
}

void connections_show_end(const struct http_connection *connection)
{
    shutdown(connection->fd, SHUT_RD);
}
