#include "ops/cli/client.h"

#include <bsd/string.h>
#include <inttypes.h>
#include <poll.h>

#include "common/job.h"
#include "common/wire.h"
#include "ops/cli/terminal.h"

enum {
    SILENCE_MS = 10000,
    BLOCK_MS = 250, /* also how long an interruption can go unnoticed */
    RETRY_MS = 1000,
    ABSENT_POLL_MS = 100,
    AUDIT_MS = 5000,
    ENTRY_ID_SIZE = 48,
    MAX_WAIT_S = 86400,
};

/* One job on its way. */
struct exchange {
    struct client *client;
    struct arena *arena;
    const struct listener *listener;
    const char *id, *conversation, *replies;
    struct buffer payload;
    char cursor[ENTRY_ID_SIZE];
    char entry[ENTRY_ID_SIZE]; /* in the jobs stream; empty when the job is to be sent */
    bool ever_sent, cancel_sent;
    bool gone; /* from the jobs stream, so its result is already published or was lost */
    int64_t audited_ms;
    int64_t troubled_since_ms, overloaded_since_ms; /* 0 while all is well */
    struct value *result;
};

void client_open(struct client *client, const struct command_line *line)
{
    *client = (struct client){.prefix = line->settings.prefix,
                              .patience_ms = (int64_t)CLIENT_PATIENCE_S * 1000};
    struct fault fault;
    if (address_from_settings(&client->address, &line->settings, &fault) < 0)
        options_fail(line, "%s", fault.message);
    client->loop = ev_loop_new(EVFLAG_NOENV);
    client->redis = redis_open(client->loop, &client->address,
                               &(struct redis_owner){.silence_ms = SILENCE_MS, .quiet = true});
}

void client_close(struct client *client)
{
    redis_close(client->redis);
    if (client->loop)
        ev_loop_destroy(client->loop);
}

void client_set_patience(struct client *client, const struct command_line *line,
                         const char *seconds)
{
    client->patience_ms =
        1000 * options_number(line, "--wait", seconds, 0, MAX_WAIT_S, CLIENT_PATIENCE_S);
}

struct value *client_new_job(const struct client *client, struct arena *arena, const char *op,
                             const char *conversation)
{
    char token[TOKEN_SIZE];
    digest_token(token);
    struct value *job = value_new(arena, VALUE_MAP);
    value_set_int(job, "v", JOB_VERSION);
    value_set_str(job, "id", token);
    value_set_str(job, "conversation", conversation);
    value_set_str(job, "op", op);
    value_set_str(job, "tenant", client->tenant);
    return job;
}

static int encode(struct buffer *payload, const struct value *job, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct job decoded;
    wire_encode(payload, job);
    return job_decode(&decoded, &arena, payload->data, payload->size,
                      &(struct limits){.job_mb = UINT32_MAX}, fault);
}

int client_check(const struct value *job, struct fault *fault)
{
    AUTO_BUFFER struct buffer payload = {0};
    return encode(&payload, job, fault);
}

int client_has_key(struct client *client, const char *name, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct command command = {0};
    COMMAND_ADD(&command, "EXISTS", arena_printf(&arena, "%s:%s", client->prefix, name));
    return (int)value_int(redis_call(client->redis, &command, &arena, fault), -1);
}

static int check_staffed(struct client *client, struct fault *fault)
{
    static const struct {
        const char *key, *absence;
    } roles[] = {{"scheduler", "no scheduler is active"}, {"leases", "no node has joined"}};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        int present = client_has_key(client, roles[i].key, fault);
        if (present < 0)
            return -1;
        if (!present) {
            fault_format(fault, NULL, "%s at %s (prefix %s)", roles[i].absence,
                         client->address.shown, client->prefix);
            poll(NULL, 0, ABSENT_POLL_MS);
            return -1;
        }
    }
    return 0;
}

/* Events that the stream already holds belong to earlier sendings. */
static int find_cursor(struct exchange *exchange, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct command command = {0};
    COMMAND_ADD(&command, "XREVRANGE", exchange->replies, "+", "-", "COUNT", "1");
    const struct value *reply = redis_call(exchange->client->redis, &command, &arena, fault);
    const char *newest = value_str(value_at(value_at(reply, 0), 0));
    strlcpy(exchange->cursor, newest ? newest : "0", sizeof exchange->cursor);
    return reply ? 0 : -1;
}

/* Returns the new entry's id, or NULL with a fault. */
static const char *add_to_queue(struct client *client, struct arena *arena,
                                const struct buffer *payload, struct fault *fault)
{
    struct command command = {0};
    COMMAND_ADD(&command, "XADD", arena_printf(arena, "%s:jobs", client->prefix), "*", "job");
    command_add_bytes(&command, payload->data, payload->size);
    return value_str(redis_call(client->redis, &command, arena, fault));
}

/* Nothing is sent to a pool that cannot serve it, where it would run unasked much later. */
static int send_job(struct exchange *exchange, struct fault *fault)
{
    struct client *client = exchange->client;
    if (check_staffed(client, fault) < 0)
        return -1;
    AUTO_ARENA struct arena arena = {0};
    exchange->ever_sent = true;
    const char *entry = add_to_queue(client, &arena, &exchange->payload, fault);
    if (!entry)
        return -1;
    strlcpy(exchange->entry, entry, sizeof exchange->entry);
    exchange->gone = false;
    exchange->audited_ms = monotonic_ms();
    return 0;
}

static bool is_interrupted(const struct exchange *exchange)
{
    const struct listener *listener = exchange->listener;
    return listener && listener->interrupted && *listener->interrupted;
}

/* The cancel's own result is not awaited, since the job's tells the same. */
static int cancel_if_interrupted(struct exchange *exchange, struct fault *fault)
{
    if (!is_interrupted(exchange) || exchange->cancel_sent)
        return 0;
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer payload = {0};
    struct value *job = client_new_job(exchange->client, &arena, "cancel", exchange->conversation);
    value_set_str(job, "target", exchange->id);
    wire_encode(&payload, job);
    terminal_say("cancelling the job; a second Ctrl-C stops waiting for that");
    exchange->cancel_sent = add_to_queue(exchange->client, &arena, &payload, fault);
    return exchange->cancel_sent ? 0 : -1;
}

/* Starts the clock of a hindrance, and returns whether there is patience left for it. */
static bool bear_with(const struct client *client, int64_t *since_ms, const char *hindrance)
{
    if (!*since_ms) {
        *since_ms = monotonic_ms();
        if (client->patience_ms)
            terminal_say("%s; waiting up to %" PRId64 " s", hindrance, client->patience_ms / 1000);
    }
    return monotonic_ms() - *since_ms < client->patience_ms;
}

static void take_result(struct exchange *exchange, const struct value *packed,
                        const struct value *result)
{
    const struct value *error = value_get(result, "error");
    if (same(value_get_str(error, "code"), "overloaded") &&
        bear_with(exchange->client, &exchange->overloaded_since_ms, "the pool is overloaded")) {
        int64_t pause_ms = value_get_int(error, "retry_after_ms", RETRY_MS);
        poll(NULL, 0, (int)max_of(0, min_of(pause_ms, exchange->client->patience_ms)));
        exchange->entry[0] = '\0';
        return;
    }
    const char *lasting = arena_copy(exchange->arena, packed->bytes, packed->size);
    exchange->result = wire_decode_own(exchange->arena, lasting, packed->size);
}

static void take_entry(struct exchange *exchange, struct arena *arena, const struct value *entry)
{
    strlcpy(exchange->cursor, value_str(value_at(entry, 0)), sizeof exchange->cursor);
    const struct value *fields = value_pairs(arena, value_at(entry, 1));
    const struct value *packed = value_get(fields, "event");
    if (!packed || !same(value_get_str(fields, "id"), exchange->id))
        return;
    const struct value *event = wire_decode_own(arena, packed->bytes, packed->size);
    if (same(value_get_str(event, "type"), "result"))
        take_result(exchange, packed, event);
    else if (event && exchange->listener)
        exchange->listener->on_event(exchange->listener->context, event);
}

/* A job stays in the jobs stream until it has its result, which the reply budget may then drop. */
static int audit_silence(struct exchange *exchange, struct fault *fault)
{
    struct client *client = exchange->client;
    if (exchange->gone) {
        exchange->entry[0] = '\0';
    } else if (monotonic_ms() - exchange->audited_ms >= AUDIT_MS) {
        AUTO_ARENA struct arena arena = {0};
        struct command command = {0};
        COMMAND_ADD(&command, "XRANGE", arena_printf(&arena, "%s:jobs", client->prefix),
                    exchange->entry, exchange->entry);
        const struct value *found = redis_call(client->redis, &command, &arena, fault);
        if (!found)
            return -1;
        exchange->gone = value_count(found) == 0;
        exchange->audited_ms = monotonic_ms();
    }
    return check_staffed(client, fault);
}

static int read_events(struct exchange *exchange, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct command command = {.blocks_ms = BLOCK_MS};
    COMMAND_ADD(&command, "XREAD", "COUNT", "16", "BLOCK");
    command_add_int(&command, BLOCK_MS);
    COMMAND_ADD(&command, "STREAMS", exchange->replies, exchange->cursor);
    const struct value *reply = redis_call(exchange->client->redis, &command, &arena, fault);
    if (!reply)
        return -1;
    const struct value *entries = value_at(value_at(reply, 0), 1);
    for (size_t i = 0; i < value_count(entries) && !exchange->result; i++)
        take_entry(exchange, &arena, value_at(entries, i));
    return value_count(entries) ? 0 : audit_silence(exchange, fault);
}

static int give_up(const struct exchange *exchange, const char *reason, struct fault *fault)
{
    return FAULT(fault, NULL, "%s; %s", reason,
                 exchange->ever_sent ? "the job was sent and may still run"
                                     : "the job was not sent");
}

static int follow(struct exchange *exchange, struct fault *fault)
{
    struct client *client = exchange->client;
    while (!exchange->result) {
        struct fault trouble;
        if (!*exchange->entry && is_interrupted(exchange))
            return give_up(exchange, "interrupted", fault);
        if ((*exchange->entry || send_job(exchange, &trouble) == 0) &&
            cancel_if_interrupted(exchange, &trouble) == 0 &&
            read_events(exchange, &trouble) == 0) {
            exchange->troubled_since_ms = 0;
            continue;
        }
        if (!redis_is_up(client->redis))
            exchange->entry[0] = '\0';
        if (!bear_with(client, &exchange->troubled_since_ms, trouble.message))
            return give_up(exchange, trouble.message, fault);
    }
    return 0;
}

struct value *client_call(struct client *client, struct arena *arena, const struct value *job,
                          const struct listener *listener, struct fault *fault)
{
    const char *stream = value_get_str(job, "reply_to");
    if (!stream)
        stream = value_get_str(job, "conversation");
    struct exchange exchange = {
        .client = client,
        .arena = arena,
        .listener = listener,
        .id = value_get_str(job, "id"),
        .conversation = value_get_str(job, "conversation"),
        .replies = arena_printf(arena, "%s:reply:%s", client->prefix, stream ? stream : ""),
    };
    if (encode(&exchange.payload, job, fault) == 0 && find_cursor(&exchange, fault) == 0)
        follow(&exchange, fault);
    buffer_free(&exchange.payload);
    return exchange.result;
}

int client_outcome(const struct value *result, struct fault *fault)
{
    if (same(value_get_str(result, "status"), "ok"))
        return 0;
    const struct value *error = value_get(result, "error");
    const char *code = value_get_str(error, "code"), *message = value_get_str(error, "message");
    return FAULT(fault, NULL, "%s: %s", code ? code : "failed", message ? message : "no reason");
}

struct value *client_require(struct client *client, struct arena *arena, const struct value *job,
                             struct fault *fault)
{
    struct value *result = client_call(client, arena, job, NULL, fault);
    return result && client_outcome(result, fault) == 0 ? result : NULL;
}
