#include "ops/command/gateway/pool/follow.h"

#include <bsd/string.h>

#include "common/protocol/job.h"
#include "common/protocol/wire.h"
#include "ops/command/gateway/pool/carrier.h"
#include "ops/command/gateway/pool/names.h"

enum {
    ENTRY_ID_SIZE = 48,
    RETRY_MS = 200,
    JOURNAL_PAGE = 1000,
    /* After each such silence the journal is asked, since the result may have been dropped. */
    SILENCE_MS = 30000,
    TURN_MS = 1000, /* how long that question waits for its turn */
    /* A job that has neither a turn nor a result after this silence is taken for lost. */
    LAST_SILENCE_MS = 600000,
};

struct follower {
    struct http_request *request;
    struct client client;
    const char *conversation, *id, *replies;
    jobs_listener *listener;
    char cursor[ENTRY_ID_SIZE];
    int64_t troubled_since_ms; /* 0 while all is well */
    int64_t heard_ms;          /* when the job's last event was read; 0 if there was none */
    int open_sendings;         /* accepted, and without a result */
    bool is_done;              /* the result is that of a sending that was carried out */
    bool is_journalled;        /* the result is the journal's */
    bool is_conflict;          /* it refuses another job for having this id */
    struct buffer result;      /* the latest, packed */
};

static void take_result(struct follower *follower, const struct value *packed,
                        const struct value *event)
{
    const char *status = value_get_str(event, "status");
    follower->is_done = !same(status, "rejected") && !same(status, "internal_error");
    if (follower->is_journalled && !follower->is_done)
        return;
    follower->is_conflict = same(client_error_code(event), "id_conflict");
    follower->open_sendings -=
        follower->open_sendings > 0 && !same(client_error_code(event), "overloaded");
    buffer_free(&follower->result);
    buffer_add(&follower->result, packed->bytes, packed->size);
}

static void take_entry(struct follower *follower, struct arena *arena, const struct value *entry)
{
    strlcpy(follower->cursor, value_str(value_at(entry, 0)), sizeof follower->cursor);
    const struct value *fields = value_pairs(arena, value_at(entry, 1));
    const struct value *packed = value_get(fields, "event");
    if (!packed || !same(value_get_str(fields, "id"), follower->id))
        return;
    struct value *event = wire_decode_own(arena, packed->bytes, packed->size);
    if (!same(value_get_str(event, "tenant"), follower->request->tenant))
        return;
    follower->heard_ms = monotonic_ms();
    const char *type = value_get_str(event, "type");
    if (same(type, "result")) {
        take_result(follower, packed, event);
        return;
    }
    follower->open_sendings += same(type, "accepted") || !follower->open_sendings;
    jobs_restore_event(follower->request, event);
    if (follower->listener)
        follower->listener(follower->request, event);
}

/* An empty stream shows that Redis has lost the job, or that its events have gone. */
static int check_silence(struct follower *follower)
{
    AUTO_ARENA struct arena arena = {0};
    struct pool_streams *streams = &follower->client.streams;
    struct command command = {0};
    COMMAND_ADD(&command, "XREVRANGE", follower->replies, "+", "-", "COUNT", "1");
    const struct value *last = streams_call(streams, &command, &arena, &follower->request->fault);
    if (last && !value_count(last))
        follower->open_sendings = 0;
    return last ? streams_check_pool(streams, &follower->request->fault) : -1;
}

/* Returns how many entries it has read, or -1 with the fault. */
static int read_entries(struct follower *follower, bool waits)
{
    AUTO_ARENA struct arena arena = {0};
    struct pool_streams *streams = &follower->client.streams;
    struct fault *fault = &follower->request->fault;
    struct command command = {.blocks_ms = waits ? streams->carrier->block_ms : 0};
    COMMAND_ADD(&command, "XREAD", "COUNT", "16");
    if (waits) {
        command_add(&command, "BLOCK");
        command_add_int(&command, command.blocks_ms);
    }
    COMMAND_ADD(&command, "STREAMS", follower->replies, follower->cursor);
    const struct value *reply = streams_call(streams, &command, &arena, fault);
    const struct value *entries = value_at(value_at(reply, 0), 1);
    for (size_t i = 0; i < value_count(entries) && !follower->is_done; i++)
        take_entry(follower, &arena, value_at(entries, i));
    if (!reply || (waits && !entries && check_silence(follower) < 0))
        return -1;
    return (int)value_count(entries);
}

static int bear_with_trouble(struct follower *follower)
{
    if (!follower->troubled_since_ms)
        follower->troubled_since_ms = monotonic_ms();
    if (!follower->heard_ms || !streams_may_recover(&follower->client.streams) ||
        monotonic_ms() - follower->troubled_since_ms > follower->client.patience_ms)
        return -1;
    streams_pause(&follower->client.streams, RETRY_MS);
    return 0;
}

/* Reads what the stream holds, and waits for more while a sending is open. */
static int read_stream(struct follower *follower, int64_t most_silence_ms)
{
    int64_t began_ms = monotonic_ms();
    for (bool waits = false; !follower->is_done;) {
        if (follower->request->is_gone)
            return REFUSE(follower->request, "cancelled", "the client has gone");
        int count = read_entries(follower, waits);
        if (count < 0) {
            if (bear_with_trouble(follower) < 0)
                return -1;
            continue;
        }
        follower->troubled_since_ms = 0;
        if (!count && (!follower->open_sendings ||
                       monotonic_ms() - max_of(began_ms, follower->heard_ms) >= most_silence_ms))
            break;
        waits = follower->open_sendings && most_silence_ms;
    }
    return 0;
}

static struct value *result_of_entry(struct arena *arena, const struct follower *follower,
                                     const struct value *entry)
{
    struct value *result = value_new(arena, VALUE_MAP);
    value_set_int(result, "v", JOB_VERSION);
    value_set_str(result, "type", "result");
    value_set_str(result, "id", follower->id);
    value_set_str(result, "tenant", follower->request->tenant);
    value_set(result, "user", value_get(entry, "user"));
    value_merge(result, value_get(entry, "result"));
    return result;
}

/* Returns 1 if there are more pages, 0 if the search is over, or -1. */
static int search_page(struct follower *follower, int64_t *after)
{
    struct http_request *request = follower->request;
    AUTO_ARENA struct arena page_arena = {0};
    struct arena *lasting = request->arena;
    request->arena = &page_arena;
    struct value *job = jobs_new(request, "history", follower->conversation);
    value_set_int(job, "after", *after);
    value_set_int(job, "limit", JOURNAL_PAGE);
    value_set_bool(job, "whole", true);
    if (follower->open_sendings)
        value_set_int(job, "max_wait_ms", TURN_MS);
    const struct value *page = jobs_require(request, job), *entries = value_get(page, "history");
    request->arena = lasting;
    if (!page) {
        request->fault.code = request->fault.code ? arena_text(lasting, request->fault.code) : NULL;
        return -1;
    }
    for (size_t i = 0; i < value_count(entries); i++) {
        const struct value *entry = value_at(entries, i);
        *after = value_get_int(entry, "entry", *after);
        if (same(value_get_str(entry, "id"), follower->id)) {
            buffer_free(&follower->result);
            wire_encode(&follower->result, result_of_entry(&page_arena, follower, entry));
            follower->is_journalled = true;
            return 0;
        }
    }
    return value_count(entries) && value_get_bool(page, "more", false);
}

/* `history` takes its turn, so the job is over by the time that this has an answer. */
static int search_journal(struct follower *follower)
{
    int verdict = 1;
    for (int64_t after = 0; verdict > 0;)
        verdict = search_page(follower, &after);
    return verdict;
}

static bool is_settled(const struct follower *follower)
{
    return follower->is_done || follower->is_journalled ||
           (follower->result.size && !follower->open_sendings);
}

static int find_result(struct follower *follower)
{
    struct http_request *request = follower->request;
    for (;;) {
        if (read_stream(follower, SILENCE_MS) < 0)
            return -1;
        if (is_settled(follower) && !follower->is_conflict)
            return 0;
        if (search_journal(follower) < 0) {
            if (follower->open_sendings && same(request->fault.code, "expired"))
                continue;
            return -1;
        }
        /* Events may have come meanwhile. */
        if (read_stream(follower, 0) < 0)
            return -1;
        if (is_settled(follower))
            return 0;
        if (!follower->open_sendings || monotonic_ms() - follower->heard_ms > LAST_SILENCE_MS)
            return REFUSE(request, "not_found",
                          "the conversation has no job %s, or no longer has its result",
                          follower->id);
    }
}

struct value *follow_job(struct http_request *request, const char *conversation, const char *id,
                         jobs_listener *listener)
{
    const char *name =
        names_conversation(request->arena, request->tenant, conversation, &request->fault);
    if (!name)
        return NULL;
    if (!job_is_name(id)) {
        fault_format(&request->fault, "invalid_job", "a job's id must be " JOB_NAME_RULE);
        return NULL;
    }
    struct follower follower = {request, .conversation = conversation, .id = id,
                                .listener = listener, .cursor = "0"};
    carrier_lend(&follower.client, request);
    follower.client.streams.wanted_id = id;
    follower.replies = streams_replies(&follower.client.streams, request->arena, name);
    struct value *result = NULL;
    if (find_result(&follower) == 0) {
        const char *packed = arena_copy(request->arena, follower.result.data, follower.result.size);
        result = wire_decode_own(request->arena, packed, follower.result.size);
        jobs_restore_event(request, result);
    }
    buffer_free(&follower.result);
    return result;
}
