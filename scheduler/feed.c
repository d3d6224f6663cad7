#include "scheduler/feed.h"

#include <bsd/string.h>

#include "common/wire.h"
#include "scheduler/dispatch.h"
#include "scheduler/intake.h"
#include "scheduler/lease.h"

enum { BLOCK_MS = 1000, FEWEST = 4, MOST = 128, BATCH_BYTES = 1 << 20 };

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

static void on_read(void *context, const struct value *reply)
{
    struct scheduler *scheduler = context;
    scheduler->reading = false;
    if (reply && scheduler->leading && same(scheduler->read_term, scheduler->term))
        take_streams(scheduler, reply);
    read_more(scheduler);
}

static void read_more(struct scheduler *scheduler)
{
    if (scheduler->reading || !scheduler->leading)
        return;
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
    strlcpy(scheduler->read_term, scheduler->term, sizeof scheduler->read_term);
    scheduler->reading = redis_send(scheduler->feed, &command, on_read, scheduler);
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
    read_more(scheduler);
}

static void on_up(void *context)
{
    read_more(context);
}

/* The feed may come back to another server, or to one with other data. */
static void on_down(void *context)
{
    struct scheduler *scheduler = context;
    if (scheduler->leading)
        redis_reset(scheduler->commands, "the reading connection was lost");
}

void feed_open(struct scheduler *scheduler, const struct address *address)
{
    struct redis_owner owner = {on_up, on_down, scheduler,
                                redis_silence_ms(scheduler->settings->lease_ms)};
    scheduler->feed = redis_open(scheduler->loop, address, &owner);
}
