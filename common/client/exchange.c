#include "common/client/exchange.h"

#include <bsd/string.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/protocol/job.h"
#include "common/protocol/wire.h"

enum {
    BLOCK_MS = 250, /* also how long an interruption can go unnoticed */
    RETRY_MS = 1000,
    CARRIER_RETRY_MS = 200, /* a connection of our own backs off by itself */
    FIRST_AUDIT_MS = 1000,
    LAST_AUDIT_MS = 8000,
    MOST_LOSSES = 5,
    ENTRY_ID_SIZE = 48,
};

/* One job on its way. */
struct exchange {
    struct client *client;
    struct pool_streams *streams; /* the client's */
    struct arena *arena;          /* for the result */
    const struct exchange_listener *listener;
    char id[JOB_NAME_SIZE], conversation[JOB_NAME_SIZE], tenant[JOB_NAME_SIZE];
    char *replies;
    struct buffer payload;
    char cursor[ENTRY_ID_SIZE]; /* empty when it is to be found */
    char entry[ENTRY_ID_SIZE];  /* in the jobs stream; empty when the job is to be sent */
    int unrefused;              /* the sendings that may have been served, or may yet be */
    int losses;
    bool cancel_sent, reads_singly;
    bool is_too_large; /* for Redis to take */
    bool is_futile;    /* the last trouble will not pass */
    bool gone;         /* from the jobs stream, so its result is already published or was lost */
    int64_t audit_at_ms, audit_pause_ms;
    int64_t troubled_since_ms, overloaded_since_ms; /* 0 while all is well */
    struct value *result;
};

/* Events that the stream already holds belong to earlier sendings. */
static int find_cursor(struct exchange *exchange, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct command command = {0};
    bool too_large = false;
    COMMAND_ADD(&command, "XREVRANGE", exchange->replies, "+", "-", "COUNT", "1");
    const struct value *reply =
        streams_carry(exchange->streams, &arena, &command, &too_large, fault);
    if (!reply)
        return too_large ? 0 : -1;
    const char *newest = value_str(value_at(value_at(reply, 0), 0));
    strlcpy(exchange->cursor, newest ? newest : "0", sizeof exchange->cursor);
    return 0;
}

/* Nothing is sent to a pool that cannot serve it, where it would run unasked much later. */
static int send_job(struct exchange *exchange, struct fault *fault)
{
    struct pool_streams *streams = exchange->streams;
    if (streams_check_pool(streams, fault) < 0 ||
        (!*exchange->cursor && find_cursor(exchange, fault) < 0))
        return -1;
    AUTO_ARENA struct arena arena = {0};
    const char *entry =
        streams_add_job(streams, &arena, &exchange->payload, &exchange->is_too_large, fault);
    exchange->is_futile |= exchange->is_too_large;
    exchange->unrefused += entry || streams->last_failure != STREAMS_REFUSED;
    if (!entry)
        return -1;
    strlcpy(exchange->entry, entry, sizeof exchange->entry);
    /* If Redis would not carry the stream's last event, its clock must tell where ours begin. */
    if (!*exchange->cursor)
        snprintf(exchange->cursor, sizeof exchange->cursor, "%lld-%" PRIu64,
                 strtoll(entry, NULL, 10) - 1, UINT64_MAX);
    exchange->gone = exchange->cancel_sent = false;
    exchange->audit_pause_ms = FIRST_AUDIT_MS;
    exchange->audit_at_ms = monotonic_ms() + FIRST_AUDIT_MS;
    return 0;
}

static bool is_interrupted(const struct exchange *exchange)
{
    const struct exchange_listener *listener = exchange->listener;
    return listener && listener->interrupted && *listener->interrupted;
}

/* The cancel's own result is not awaited, since the job's tells the same. */
static int send_cancel(struct exchange *exchange, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer payload = {0};
    struct value *job = client_new_job(exchange->client, &arena, "cancel", exchange->conversation);
    value_set_str(job, "target", exchange->id);
    wire_encode(&payload, job);
    exchange->cancel_sent =
        streams_add_job(exchange->streams, &arena, &payload, &exchange->is_futile, fault);
    return exchange->cancel_sent ? 0 : -1;
}

static int cancel_if_interrupted(struct exchange *exchange, struct fault *fault)
{
    if (!is_interrupted(exchange) || exchange->cancel_sent)
        return 0;
    if (exchange->listener->on_cancel)
        exchange->listener->on_cancel(exchange->listener->context);
    return send_cancel(exchange, fault);
}

/* Starts the clock of a hindrance, and returns whether there is patience left for it. */
static bool bear_with(const struct exchange *exchange, int64_t *since_ms, const char *hindrance)
{
    const struct client *client = exchange->client;
    if (client->is_hasty && !exchange->unrefused)
        return false;
    if (!*since_ms) {
        *since_ms = monotonic_ms();
        if (client->patience_ms && client->on_wait)
            client->on_wait(client->context, hindrance, client->patience_ms);
    }
    return monotonic_ms() - *since_ms < client->patience_ms;
}

static int take_result(struct exchange *exchange, const struct value *packed,
                       const struct value *result, struct fault *fault)
{
    const struct value *error = value_get(result, "error");
    if (same(value_get_str(error, "code"), "overloaded")) {
        exchange->unrefused -= exchange->unrefused > 0;
        if (bear_with(exchange, &exchange->overloaded_since_ms, "the pool is overloaded")) {
            int64_t pause_ms = value_get_int(error, "retry_after_ms", RETRY_MS);
            streams_pause(exchange->streams,
                          max_of(0, min_of(pause_ms, exchange->client->patience_ms)));
            exchange->entry[0] = '\0';
            return 0;
        }
        exchange->is_futile = exchange->unrefused > 0;
        if (exchange->is_futile)
            return FAULT(fault, NULL,
                         "an earlier sending got no answer, and the pool is overloaded");
    }
    const char *lasting = arena_copy(exchange->arena, packed->bytes, packed->size);
    exchange->result = wire_decode_own(exchange->arena, lasting, packed->size);
    return 0;
}

static int take_entry(struct exchange *exchange, struct arena *arena, const struct value *entry,
                      struct fault *fault)
{
    strlcpy(exchange->cursor, value_str(value_at(entry, 0)), sizeof exchange->cursor);
    const struct value *fields = value_pairs(arena, value_at(entry, 1));
    const struct value *packed = value_get(fields, "event");
    if (!packed || !same(value_get_str(fields, "id"), exchange->id))
        return 0;
    const struct value *event = wire_decode_own(arena, packed->bytes, packed->size);
    const char *tenant = value_get_str(event, "tenant");
    if (!event || (tenant && !same(tenant, exchange->tenant)))
        return 0;
    const char *trace = exchange->listener ? exchange->listener->only_trace : NULL;
    if (trace && !same(value_get_str(event, "trace"), trace))
        return 0;
    if (same(value_get_str(event, "type"), "result"))
        return take_result(exchange, packed, event, fault);
    exchange->overloaded_since_ms = 0;
    if (exchange->listener && exchange->listener->on_event)
        exchange->listener->on_event(exchange->listener->context, event);
    return 0;
}

static int audit_queue(struct exchange *exchange, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct command command = {0};
    bool too_large = false;
    COMMAND_ADD(&command, "XRANGE", blocking_key(&exchange->streams->connection, &arena, "jobs"),
                exchange->entry, exchange->entry);
    const struct value *found =
        streams_carry(exchange->streams, &arena, &command, &too_large, fault);
    if (!found && !too_large)
        return -1;
    exchange->gone = found && value_count(found) == 0;
    exchange->audit_pause_ms = min_of(exchange->audit_pause_ms * 2, LAST_AUDIT_MS);
    exchange->audit_at_ms = monotonic_ms() + exchange->audit_pause_ms;
    return 0;
}

/* A job stays in the jobs stream until it has its result, which the reply budget may then drop. */
static int audit_silence(struct exchange *exchange, struct fault *fault)
{
    if (exchange->gone) {
        /* After a fail-over, entry ids may be lower than those seen so far. */
        exchange->entry[0] = exchange->cursor[0] = '\0';
        exchange->is_futile = ++exchange->losses > MOST_LOSSES;
        if (exchange->is_futile)
            return FAULT(fault, NULL, "the job or its result was lost %d times", exchange->losses);
    } else if (monotonic_ms() >= exchange->audit_at_ms && audit_queue(exchange, fault) < 0) {
        return -1;
    }
    return streams_check_pool(exchange->streams, fault);
}

static int read_events(struct exchange *exchange, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    const struct streams_carrier *carrier = exchange->streams->carrier;
    struct command command = {.blocks_ms = carrier ? carrier->block_ms : BLOCK_MS};
    bool too_large = false;
    COMMAND_ADD(&command, "XREAD", "COUNT", exchange->reads_singly ? "1" : "16", "BLOCK");
    command_add_int(&command, command.blocks_ms);
    COMMAND_ADD(&command, "STREAMS", exchange->replies, exchange->cursor);
    exchange->streams->wanted_id = exchange->id;
    const struct value *reply =
        streams_carry(exchange->streams, &arena, &command, &too_large, fault);
    exchange->streams->wanted_id = NULL;
    if (too_large && exchange->reads_singly) {
        exchange->is_futile = true;
        return FAULT(fault, NULL,
                     "Redis hangs up on an event in %s; raise its client-output-buffer-limit",
                     exchange->replies);
    }
    exchange->reads_singly |= too_large;
    if (!reply)
        return too_large ? 0 : -1;
    const struct value *entries = value_at(value_at(reply, 0), 1);
    for (size_t i = 0; i < value_count(entries) && !exchange->result; i++)
        if (take_entry(exchange, &arena, value_at(entries, i), fault) < 0)
            return -1;
    return value_count(entries) ? 0 : audit_silence(exchange, fault);
}

static int give_up(const struct exchange *exchange, const char *reason, struct fault *fault)
{
    return FAULT(fault, exchange->is_too_large ? "too_large" : NULL, "%s; %s", reason,
                 exchange->unrefused
                     ? "the job was sent and may still run, so its outcome is unknown"
                     : "the job was not sent");
}

/* Returns -1 with a fault if it is not worth trying again. */
static int endure(struct exchange *exchange, const struct fault *trouble, struct fault *fault)
{
    exchange->audit_at_ms = min_of(exchange->audit_at_ms, monotonic_ms() + FIRST_AUDIT_MS);
    if (exchange->is_futile || !streams_may_recover(exchange->streams) ||
        !bear_with(exchange, &exchange->troubled_since_ms, trouble->message))
        return give_up(exchange, trouble->message, fault);
    if (exchange->streams->carrier)
        streams_pause(exchange->streams, CARRIER_RETRY_MS);
    return 0;
}

static int place(struct exchange *exchange, struct fault *fault)
{
    while (!*exchange->entry) {
        struct fault trouble;
        if (is_interrupted(exchange) && !exchange->listener->leaves_job)
            return give_up(exchange, "interrupted", fault);
        if (send_job(exchange, &trouble) < 0 && endure(exchange, &trouble, fault) < 0)
            return -1;
    }
    return 0;
}

static int follow(struct exchange *exchange, struct fault *fault)
{
    while (!exchange->result) {
        struct fault trouble;
        if (place(exchange, fault) < 0)
            return -1;
        if (is_interrupted(exchange) && exchange->listener->leaves_job)
            return give_up(exchange, "interrupted", fault);
        if (cancel_if_interrupted(exchange, &trouble) == 0 && read_events(exchange, &trouble) == 0)
            exchange->troubled_since_ms = 0;
        else if (endure(exchange, &trouble, fault) < 0)
            return -1;
    }
    return 0;
}

static void take_address(struct exchange *exchange, const struct value *job)
{
    AUTO_ARENA struct arena arena = {0};
    const char *stream = value_get_str(job, "reply_to"), *tenant = value_get_str(job, "tenant");
    strlcpy(exchange->id, value_get_str(job, "id"), JOB_NAME_SIZE);
    strlcpy(exchange->conversation, value_get_str(job, "conversation"), JOB_NAME_SIZE);
    strlcpy(exchange->tenant, tenant ? tenant : "default", JOB_NAME_SIZE);
    exchange->replies = must_copy(
        streams_replies(exchange->streams, &arena, stream ? stream : exchange->conversation));
}

struct exchange *exchange_start(struct client *client, const struct value *job,
                                const struct exchange_listener *listener, struct fault *fault)
{
    struct exchange *exchange = must_alloc(sizeof *exchange);
    *exchange =
        (struct exchange){.client = client, .streams = &client->streams, .listener = listener};
    if (client_encode(&exchange->payload, job, fault) == 0) {
        take_address(exchange, job);
        if (place(exchange, fault) == 0)
            return exchange;
    }
    exchange_free(exchange);
    return NULL;
}

struct value *exchange_await(struct exchange *exchange, struct arena *arena, struct fault *fault)
{
    exchange->arena = arena;
    struct fault ignored;
    if (follow(exchange, fault) < 0 && exchange->listener && exchange->listener->withdraws_job &&
        !exchange->cancel_sent)
        send_cancel(exchange, &ignored);
    return exchange->result;
}

void exchange_empty_replies(const struct exchange *exchange)
{
    AUTO_ARENA struct arena arena = {0};
    struct command command = {.optional = true};
    struct fault ignored;
    COMMAND_ADD(&command, "XTRIM", exchange->replies, "MAXLEN", "0");
    streams_call(exchange->streams, &command, &arena, &ignored);
}

void exchange_free(struct exchange *exchange)
{
    buffer_free(&exchange->payload);
    free(exchange->replies);
    free(exchange);
}

struct value *exchange_call(struct client *client, struct arena *arena, const struct value *job,
                            const struct exchange_listener *listener, struct fault *fault)
{
    struct exchange *exchange = exchange_start(client, job, listener, fault);
    if (!exchange)
        return NULL;
    struct value *result = exchange_await(exchange, arena, fault);
    exchange_free(exchange);
    return result;
}

struct value *exchange_require(struct client *client, struct arena *arena, const struct value *job,
                               struct fault *fault)
{
    struct value *result = exchange_call(client, arena, job, NULL, fault);
    return result && client_outcome(result, fault) == 0 ? result : NULL;
}

void exchange_send_once(struct client *client, const struct value *job)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer payload = {0};
    struct fault ignored;
    bool too_large = false;
    if (client_encode(&payload, job, &ignored) == 0)
        streams_add_job(&client->streams, &arena, &payload, &too_large, &ignored);
}
