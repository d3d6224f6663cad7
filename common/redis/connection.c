#include "common/redis/connection.h"

#include <bsd/stdlib.h>
#include <string.h>

#include "common/base/log.h"
#include "common/redis/diagnosis.h"
#include "common/redis/route.h"
#include "common/redis/transport.h"

enum { FIRST_RETRY_MS = 20, LAST_RETRY_MS = 500 };

enum stage { DOWN, GREETING, UP };

struct redis_connection {
    struct ev_loop *loop;
    const struct redis_url *url;
    struct redis_owner owner;
    struct transport transport;
    enum stage stage;
    enum probe probe; /* the best that this server has not refused */
    bool failed;      /* so the next dial waits */
    bool owes_down;   /* on_down is yet to be called */
    int64_t up_since_ms;
    ev_timer retry;
    int64_t retry_ms;
    struct endpoint master; /* the last that the sentinels named; no host before the first */
    struct host_route *route;
    struct endpoint target; /* whose addresses the route offers */
    char *round_failure;    /* the most telling among the addresses that were tried so far */
    unsigned failures;
    struct fault failure;
};

/* Gives up the transport now; the retry timer disposes of it, outside the transport's callbacks. */
static void abandon_transport(struct redis_connection *connection)
{
    transport_abandon(&connection->transport);
    ev_timer_stop(connection->loop, &connection->retry);
    ev_timer_set(&connection->retry, 0, 0);
    ev_timer_start(connection->loop, &connection->retry);
}

static void report(struct redis_connection *connection, const char *reason, bool lasting)
{
    fault_format(&connection->failure, NULL, "Redis at %s: %s", connection->url->shown, reason);
    connection->failures++;
    if (connection->owner.on_failure)
        connection->owner.on_failure(connection->owner.context, reason, lasting);
}

static void end_round(struct redis_connection *connection)
{
    route_end(connection->route);
    free(connection->round_failure);
    connection->round_failure = NULL;
}

void connection_reset(struct redis_connection *connection, const char *reason)
{
    if (connection->stage == DOWN)
        return;
    AUTO_FREE char *told = diagnosis_explain(reason);
    bool repeated = connection->stage != UP && strstr(connection->failure.message, told);
    if (!repeated && !connection->owner.quiet)
        LOG_WARNING("redis.down", "redis", connection->url->shown, "reason", told);
    report(connection, told, diagnosis_of(told)->lasting);
    connection->owes_down |= connection->stage == UP;
    connection->stage = DOWN;
    connection->failed = true;
    end_round(connection);
    abandon_transport(connection);
}

/* While greeting, that is a failure only once every address of the host has been tried. */
static void lose_transport(struct redis_connection *connection, const char *reason)
{
    if (connection->stage != GREETING) {
        connection_reset(connection, reason);
        return;
    }
    if (!connection->round_failure || connection->transport.answered) {
        bool is_mute = connection->transport.connected && !connection->transport.answered &&
                       !diagnosis_of(reason)->lasting;
        free(connection->round_failure);
        connection->round_failure = must_format(
            "%s%s", is_mute ? "it took the connection but never answered: " : "", reason);
    }
    if (route_has_next(connection->route)) {
        connection->stage = DOWN;
        abandon_transport(connection);
    } else {
        connection_reset(connection, connection->round_failure);
    }
}

bool connection_send(struct redis_connection *connection, const struct command *command,
                     redis_callback *callback, void *context)
{
    return connection->stage == UP &&
           transport_send(&connection->transport, command, callback, context);
}

static void probe(struct redis_connection *connection);

static void on_probed(void *context, const struct value *reply)
{
    struct redis_connection *connection = context;
    if (!reply)
        return;
    if (value_is(reply, VALUE_NIL) && connection->probe != PROBE_PING) {
        connection->probe++;
        probe(connection);
        return;
    }
    AUTO_ARENA struct arena arena = {0};
    const char *flaw = diagnosis_of_probe(&arena, connection->probe, reply);
    if (flaw)
        lose_transport(connection, flaw);
    if (connection->stage != GREETING)
        return;
    if (connection->failures && !connection->owner.quiet)
        LOG_INFO("redis.up", "redis", connection->url->shown);
    connection->stage = UP;
    connection->up_since_ms = monotonic_ms();
    if (connection->owner.on_up)
        connection->owner.on_up(connection->owner.context);
}

static void probe(struct redis_connection *connection)
{
    static const char *const names[] = {
        [PROBE_HELLO] = "HELLO", [PROBE_ROLE] = "ROLE", [PROBE_PING] = "PING"};
    struct command command = {.optional = connection->probe != PROBE_PING};
    command_add(&command, names[connection->probe]);
    if (connection->probe == PROBE_HELLO)
        command_add(&command, "2");
    transport_send(&connection->transport, &command, on_probed, connection);
}

static void greet(struct redis_connection *connection)
{
    const struct redis_url *url = connection->url;
    /* A sentinel that needs no login rejects one. If it did need it, the probe fails. */
    struct command auth = {.optional = url->is_sentinel}, select = {0};
    if (*url->password || *url->user) {
        command_add(&auth, "AUTH");
        if (*url->user)
            command_add(&auth, url->user);
        command_add(&auth, url->password);
        transport_send(&connection->transport, &auth, NULL, NULL);
    }
    if (url->database) {
        COMMAND_ADD(&select, "SELECT", DECIMAL(url->database));
        transport_send(&connection->transport, &select, NULL, NULL);
    }
    connection->probe = url->is_sentinel ? PROBE_PING : PROBE_HELLO;
    probe(connection);
}

static void dial(struct redis_connection *connection)
{
    const char *path = connection->url->socket_path;
    const char *tls_host = connection->url->uses_tls ? connection->target.host : NULL;
    connection->stage = GREETING;
    if (*path ? transport_dial_unix(&connection->transport, path)
              : transport_dial_tcp(&connection->transport, route_next(connection->route),
                                   connection->target.port, tls_host))
        greet(connection);
}

static void on_route_ready(void *context, const char *failure)
{
    struct redis_connection *connection = context;
    connection->stage = GREETING;
    if (failure)
        connection_reset(connection, failure);
    else
        dial(connection);
}

static void on_route_moved(void *context)
{
    connection_reset(context, "its name has moved to another address");
}

static void reach(struct redis_connection *connection)
{
    const struct redis_url *url = connection->url;
    if (*url->socket_path || route_has_next(connection->route)) {
        dial(connection);
        return;
    }
    unsigned turn = *url->master ? 0 : connection->failures % (unsigned)url->host_count;
    const struct endpoint *to = *url->master ? &connection->master : &url->hosts[turn];
    connection->target = *to;
    if (*to->host)
        route_begin(connection->route, turn, to->host);
}

/* Backs off while connections fail or do not last, with jitter so that a fleet spreads out. */
static double next_pause(struct redis_connection *connection)
{
    if (connection->up_since_ms && monotonic_ms() - connection->up_since_ms > LAST_RETRY_MS)
        connection->retry_ms = 0;
    connection->up_since_ms = 0;
    connection->retry_ms = min_of(max_of(connection->retry_ms * 2, FIRST_RETRY_MS), LAST_RETRY_MS);
    uint32_t half = (uint32_t)connection->retry_ms / 2;
    return (half + arc4random_uniform(half)) / 1000.0;
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct redis_connection *connection = timer->data;
    transport_close(&connection->transport);
    if (connection->owes_down && connection->owner.on_down)
        connection->owner.on_down(connection->owner.context);
    connection->owes_down = false;
    if (connection->failed) {
        connection->failed = false;
        ev_timer_set(timer, next_pause(connection), 0);
        ev_timer_start(loop, timer);
    } else {
        reach(connection);
    }
}

static void on_transport_lost(void *context, const char *reason)
{
    lose_transport(context, reason);
}

static void on_transport_idle(void *context)
{
    probe(context);
}

void connection_set_master(struct redis_connection *connection, const struct endpoint *master)
{
    if (same(master->host, connection->master.host) && master->port == connection->master.port)
        return;
    connection->master = *master;
    connection_reset(connection, "the sentinels name another master");
    end_round(connection);
    abandon_transport(connection);
}

void connection_miss_master(struct redis_connection *connection, const char *reason, bool lasting)
{
    if (!*connection->master.host)
        report(connection, reason, lasting);
}

struct redis_connection *connection_open(struct ev_loop *loop, const struct redis_url *url,
                                         const struct redis_owner *owner)
{
    struct redis_connection *connection = must_alloc(sizeof *connection);
    *connection = (struct redis_connection){.loop = loop, .url = url, .owner = *owner};
    struct transport_owner watcher = {on_transport_lost, on_transport_idle, connection,
                                      owner->silence_ms};
    transport_init(&connection->transport, loop, &watcher);
    ev_timer_init(&connection->retry, on_retry, 0, 0);
    connection->retry.data = connection;
    ev_timer_start(loop, &connection->retry);
    struct route_owner router = {on_route_ready, on_route_moved, connection, owner->silence_ms};
    connection->route = route_open(loop, &router);
    return connection;
}

void connection_close(struct redis_connection *connection)
{
    connection->stage = DOWN;
    transport_abandon(&connection->transport);
    ev_timer_stop(connection->loop, &connection->retry);
    transport_close(&connection->transport);
    end_round(connection);
    route_close(connection->route);
    free(connection);
}

bool connection_is_up(const struct redis_connection *connection)
{
    return connection->stage == UP;
}

unsigned connection_failure_count(const struct redis_connection *connection)
{
    return connection->failures;
}

const struct fault *connection_last_failure(const struct redis_connection *connection)
{
    return &connection->failure;
}
