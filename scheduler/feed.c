#include "scheduler/feed.h"

#include <bsd/string.h>
#include <stdlib.h>

#include "common/protocol/oversize.h"
#include "common/protocol/wire.h"
#include "scheduler/dispatch.h"
#include "scheduler/intake.h"
#include "scheduler/lease.h"

enum { BLOCK_MS = 1000, FEWEST = 4, MOST = 128, BATCH_BYTES = 1 << 20, WARY_MS = 60000 };

static void read_more(struct scheduler *scheduler);

void feed_forget_snapshot(struct scheduler *scheduler)
{
    table_clear(&scheduler->records, NULL);
    arena_free(&scheduler->snapshot);
}

/* XREAD limits entries, not bytes, so the count grows only while entries are small. */
static void adapt_count(struct scheduler *scheduler, size_t entries, size_t bytes)
{
    if (bytes > BATCH_BYTES)
        scheduler->read_count = 1;
    else
        scheduler->read_count = min_of(max_of((int64_t)entries * 2, FEWEST), MOST);
}

static size_t take_jobs(struct scheduler *scheduler, struct arena *arena,
                        const struct value *entries)
{
    size_t bytes = 0;
    for (size_t i = 0; i < value_count(entries); i++) {
        const char *entry = value_str(value_at(value_at(entries, i), 0));
        const struct value *fields = value_pairs(arena, value_at(value_at(entries, i), 1));
        const struct value *payload = value_get(fields, "job");
        bytes += payload ? payload->size : 0;
        strlcpy(scheduler->jobs_read, entry, sizeof scheduler->jobs_read);
        intake_entry(scheduler, entry, payload);
        dispatch_run(scheduler);
    }
    return bytes;
}

static void take_signals(struct scheduler *scheduler, struct arena *arena,
                         const struct value *entries)
{
    for (size_t i = 0; i < value_count(entries); i++) {
        const struct value *entry = value_at(entries, i);
        const struct value *packed = value_at(value_at(entry, 1), 1);
        strlcpy(scheduler->signals_read, value_str(value_at(entry, 0)), ENTRY_ID_SIZE);
        dispatch_signal(scheduler, wire_decode_own(arena, packed->bytes, packed->size));
    }
}

static void take_streams(struct scheduler *scheduler, const struct value *streams)
{
    AUTO_ARENA struct arena arena = {0};
    const char *jobs_key = arena_printf(&arena, "%s:jobs", scheduler->settings->prefix);
    size_t longest = 0, bytes = 0;
    for (size_t i = 0; i < value_count(streams); i++) {
        const struct value *entries = value_at(value_at(streams, i), 1);
        longest = (size_t)max_of((int64_t)longest, (int64_t)value_count(entries));
        if (same(value_str(value_at(value_at(streams, i), 0)), jobs_key))
            bytes = take_jobs(scheduler, &arena, entries);
        else
            take_signals(scheduler, &arena, entries);
    }
    if (!scheduler->caught_up && (int64_t)longest < scheduler->read_count) {
        scheduler->caught_up = true;
        feed_forget_snapshot(scheduler);
    }
    adapt_count(scheduler, longest, bytes);
    dispatch_run(scheduler);
    lease_flush(scheduler);
}

static bool is_current(const struct scheduler *scheduler)
{
    return scheduler->leading && same(scheduler->read_term, scheduler->term);
}

static void on_read(void *context, const struct value *reply)
{
    struct scheduler *scheduler = context;
    scheduler->reading = false;
    if (reply && is_current(scheduler))
        take_streams(scheduler, reply);
    read_more(scheduler);
}

static void send_read(struct scheduler *scheduler)
{
    AUTO_FREE char *jobs = must_format("%s:jobs", scheduler->settings->prefix);
    AUTO_FREE char *signals = must_format("%s:signals", scheduler->settings->prefix);
    struct command command = {0};
    COMMAND_ADD(&command, "XREAD", "COUNT");
    command_add_int(&command, scheduler->read_count);
    if (scheduler->caught_up) {
        command.blocks_ms = BLOCK_MS;
        command_add(&command, "BLOCK");
        command_add_int(&command, BLOCK_MS);
        COMMAND_ADD(&command, "STREAMS", signals, jobs, scheduler->signals_read);
    } else {
        COMMAND_ADD(&command, "STREAMS", jobs);
    }
    command_add(&command, scheduler->jobs_read);
    scheduler->reading = redis_send(scheduler->feed, &command, on_read, scheduler);
}

/*
 * Counts a try at reading a large job alone, or says that it is futile. Each try follows an answer
 * on the same connection, while the other connection has held throughout, so the job is the cause.
 */
static bool is_worth_trying(struct read_losses *losses, const struct value *peek)
{
    const char *entry = value_get_str(peek, "entry");
    int64_t bytes = value_get_int(peek, "bytes", 0);
    if (!same(losses->entry, entry))
        losses->tries = 0;
    strlcpy(losses->entry, entry, sizeof losses->entry);
    /* Someone may have raised the limit since, but not for a job that was waiting even then. */
    bool is_known = losses->refused_bytes && bytes >= losses->refused_bytes;
    if (is_known && strtoll(entry, NULL, 10) < losses->refused_ms)
        return false;
    if (losses->tries < (is_known ? 1 : 2)) {
        losses->tries++;
        losses->tried_ms = value_get_int(peek, "now", 0);
        return true;
    }
    losses->refused_bytes = is_known ? losses->refused_bytes : bytes;
    losses->refused_ms = losses->tried_ms;
    return false;
}

static void take_peek(struct scheduler *scheduler, const struct value *peek)
{
    const char *entry = value_get_str(peek, "entry");
    int64_t count = value_get_int(peek, "count", 0);
    if (entry && !is_worth_trying(&scheduler->losses, peek)) {
        strlcpy(scheduler->jobs_read, entry, sizeof scheduler->jobs_read);
        intake_unreadable(scheduler, entry, value_get(peek, "outline"),
                          value_get_int(peek, "bytes", 0));
        dispatch_run(scheduler);
        lease_flush(scheduler);
        return;
    }
    if (value_get_bool(peek, "crowded", false))
        scheduler->read_count = max_of(count, 1);
    else
        scheduler->read_count = max_of(count, scheduler->read_count);
    send_read(scheduler);
}

/*
 * A loss that the size of the next jobs does not explain may mean that the feed has come back to
 * another server, or to one with other data. So does a peek that finds another's lease.
 */
static void on_peeked(void *context, const struct value *reply)
{
    struct scheduler *scheduler = context;
    struct read_losses *losses = &scheduler->losses;
    scheduler->reading = false;
    if (is_current(scheduler)) {
        AUTO_ARENA struct arena arena = {0};
        const struct value *peek =
            value_str(reply) ? wire_decode_own(&arena, reply->bytes, reply->size) : NULL;
        if (!peek || (losses->unexplained && !value_get_bool(peek, "crowded", false))) {
            redis_reset(scheduler->commands, "the reading connection was lost");
            return;
        }
        if (losses->unexplained)
            losses->wary_until_ms = monotonic_ms() + WARY_MS + scheduler->settings->lease_ms;
        losses->unexplained = false;
        take_peek(scheduler, peek);
    }
    read_more(scheduler);
}

static void send_peek(struct scheduler *scheduler)
{
    struct command command = {0};
    lease_command(scheduler, &command, "peek");
    command_add(&command, scheduler->jobs_read);
    command_add_int(&command, MOST);
    command_add_int(&command, OVERSIZE_SAFE_BYTES);
    scheduler->reading = redis_send(scheduler->feed, &command, on_peeked, scheduler);
}

/* Redis closes a connection whose reply passes its limit, so after a loss the feed looks first. */
static void read_more(struct scheduler *scheduler)
{
    if (scheduler->reading || !scheduler->leading)
        return;
    strlcpy(scheduler->read_term, scheduler->term, sizeof scheduler->read_term);
    if (scheduler->losses.unexplained || monotonic_ms() < scheduler->losses.wary_until_ms)
        send_peek(scheduler);
    else
        send_read(scheduler);
}

void feed_restart(struct scheduler *scheduler, const struct value *snapshot)
{
    const struct value *attempts = value_get(snapshot, "attempts");
    for (size_t i = 0; value_key_at(attempts, i); i++)
        table_put(&scheduler->records, value_key_at(attempts, i), value_at(attempts, i));
    strlcpy(scheduler->accepted, value_get_str(snapshot, "accepted"), ENTRY_ID_SIZE);
    strlcpy(scheduler->jobs_read, "0-0", ENTRY_ID_SIZE);
    strlcpy(scheduler->signals_read, "0-0", ENTRY_ID_SIZE);
    scheduler->read_count = FEWEST;
    scheduler->losses = (struct read_losses){0};
    read_more(scheduler);
}

static void on_up(void *context)
{
    read_more(context);
}

static void on_down(void *context)
{
    struct scheduler *scheduler = context;
    scheduler->losses.unexplained = true;
}

void feed_open(struct scheduler *scheduler, const struct redis_url *address)
{
    struct redis_owner owner = {on_up, on_down, scheduler,
                                redis_silence_ms(scheduler->settings->lease_ms)};
    scheduler->feed = redis_open(scheduler->loop, address, &owner);
}
