#include "scheduler/feed.h"

#include <bsd/string.h>

#include "common/protocol/oversize.h"

enum { BLOCK_MS = 1000, FEWEST = 4, MOST = 128, BATCH_BYTES = 1 << 20, WARY_MS = 60000 };

static void read_more(struct feed *feed);

/* Until the backlog has been read, jobs that are still running may be unknown. */
static void run_dispatch(struct feed *feed)
{
    if (feed->caught_up)
        dispatch_run(feed->dispatch);
}

/* XREAD limits entries, not bytes, so the count grows only while entries are small. */
static void adapt_count(struct feed *feed, size_t entries, size_t bytes)
{
    if (bytes > BATCH_BYTES)
        feed->read_count = 1;
    else
        feed->read_count = min_of(max_of((int64_t)entries * 2, FEWEST), MOST);
}

static size_t take_jobs(struct feed *feed, struct arena *arena, const struct value *entries)
{
    size_t bytes = 0;
    for (size_t i = 0; i < value_count(entries); i++) {
        const char *entry = value_str(value_at(value_at(entries, i), 0));
        const struct value *fields = value_pairs(arena, value_at(value_at(entries, i), 1));
        const struct value *payload = value_get(fields, "job");
        bytes += payload ? payload->size : 0;
        strlcpy(feed->jobs_read, entry, sizeof feed->jobs_read);
        intake_entry(feed->intake, entry, payload);
        run_dispatch(feed);
    }
    return bytes;
}

static void take_signals(struct feed *feed, struct arena *arena, const struct value *entries)
{
    for (size_t i = 0; i < value_count(entries); i++) {
        const struct value *entry = value_at(entries, i);
        struct queue_signal signal = messages_decode_signal(arena, value_at(value_at(entry, 1), 1));
        strlcpy(feed->signals_read, value_str(value_at(entry, 0)), ENTRY_ID_SIZE);
        dispatch_signal(feed->dispatch, &signal);
    }
}

static void take_streams(struct feed *feed, const struct value *streams)
{
    AUTO_ARENA struct arena arena = {0};
    const char *jobs_key = arena_printf(&arena, "%s:jobs", feed->lease->settings->prefix);
    size_t longest = 0, bytes = 0;
    for (size_t i = 0; i < value_count(streams); i++) {
        const struct value *entries = value_at(value_at(streams, i), 1);
        longest = (size_t)max_of((int64_t)longest, (int64_t)value_count(entries));
        if (same(value_str(value_at(value_at(streams, i), 0)), jobs_key))
            bytes = take_jobs(feed, &arena, entries);
        else
            take_signals(feed, &arena, entries);
    }
    if (!feed->caught_up && (int64_t)longest < feed->read_count) {
        feed->caught_up = true;
        intake_forget_records(feed->intake);
    }
    adapt_count(feed, longest, bytes);
    run_dispatch(feed);
    lease_flush(feed->lease);
}

static bool is_current(const struct feed *feed)
{
    return feed->lease->leading && same(feed->read_term, feed->lease->term);
}

static void on_read(void *context, const struct value *reply)
{
    struct feed *feed = context;
    feed->reading = false;
    if (reply && is_current(feed))
        take_streams(feed, reply);
    read_more(feed);
}

static void send_read(struct feed *feed)
{
    AUTO_FREE char *jobs = must_format("%s:jobs", feed->lease->settings->prefix);
    AUTO_FREE char *signals = must_format("%s:signals", feed->lease->settings->prefix);
    struct command command = {0};
    COMMAND_ADD(&command, "XREAD", "COUNT");
    command_add_int(&command, feed->read_count);
    if (feed->caught_up) {
        command.blocks_ms = BLOCK_MS;
        command_add(&command, "BLOCK");
        command_add_int(&command, BLOCK_MS);
        COMMAND_ADD(&command, "STREAMS", signals, jobs, feed->signals_read);
    } else {
        COMMAND_ADD(&command, "STREAMS", jobs);
    }
    command_add(&command, feed->jobs_read);
    feed->reading = redis_send(feed->redis, &command, on_read, feed);
}

/*
 * Counts a try at reading a large job alone, or says that it is futile. Each try follows an answer
 * on the same connection, while the other connection has held throughout, so the job is the cause.
 */
static bool is_worth_trying(struct read_losses *losses, const struct peek_answer *peek)
{
    if (!same(losses->entry, peek->entry))
        losses->tries = 0;
    strlcpy(losses->entry, peek->entry, sizeof losses->entry);
    /* Someone may have raised the limit since, but not for a job that was waiting even then. */
    bool is_known = losses->refused_bytes && peek->bytes >= losses->refused_bytes;
    if (is_known && entry_id_ms(peek->entry) < losses->refused_ms)
        return false;
    if (losses->tries < (is_known ? 1 : 2)) {
        losses->tries++;
        losses->tried_ms = peek->now_ms;
        return true;
    }
    losses->refused_bytes = is_known ? losses->refused_bytes : peek->bytes;
    losses->refused_ms = losses->tried_ms;
    return false;
}

static void take_peek(struct feed *feed, const struct peek_answer *peek)
{
    if (peek->entry && !is_worth_trying(&feed->losses, peek)) {
        strlcpy(feed->jobs_read, peek->entry, sizeof feed->jobs_read);
        intake_unreadable(feed->intake, peek);
        run_dispatch(feed);
        lease_flush(feed->lease);
        return;
    }
    if (peek->crowded)
        feed->read_count = max_of(peek->count, 1);
    else
        feed->read_count = max_of(peek->count, feed->read_count);
    send_read(feed);
}

/*
 * A loss that the size of the next jobs does not explain may mean that the feed has come back to
 * another server, or to one with other data. So does a peek that finds another's lease.
 */
static void on_peeked(void *context, const struct value *reply)
{
    struct feed *feed = context;
    struct read_losses *losses = &feed->losses;
    feed->reading = false;
    if (is_current(feed)) {
        AUTO_ARENA struct arena arena = {0};
        struct peek_answer peek;
        if (!messages_decode_peek(&peek, &arena, reply) || (losses->unexplained && !peek.crowded)) {
            lease_reset(feed->lease, "the reading connection was lost");
            return;
        }
        if (losses->unexplained)
            losses->wary_until_ms = monotonic_ms() + WARY_MS + feed->lease->settings->lease_ms;
        losses->unexplained = false;
        take_peek(feed, &peek);
    }
    read_more(feed);
}

static void send_peek(struct feed *feed)
{
    struct command command = {0};
    lease_command(feed->lease, &command, "peek");
    command_add(&command, feed->jobs_read);
    command_add_int(&command, MOST);
    command_add_int(&command, OVERSIZE_SAFE_BYTES);
    feed->reading = redis_send(feed->redis, &command, on_peeked, feed);
}

/* Redis closes a connection whose reply passes its limit, so after a loss the feed looks first. */
static void read_more(struct feed *feed)
{
    if (feed->reading || !feed->lease->leading)
        return;
    strlcpy(feed->read_term, feed->lease->term, sizeof feed->read_term);
    if (feed->losses.unexplained || monotonic_ms() < feed->losses.wary_until_ms)
        send_peek(feed);
    else
        send_read(feed);
}

void feed_restart(struct feed *feed)
{
    feed->caught_up = false;
    strlcpy(feed->jobs_read, ENTRY_ID_START, ENTRY_ID_SIZE);
    strlcpy(feed->signals_read, ENTRY_ID_START, ENTRY_ID_SIZE);
    feed->read_count = FEWEST;
    feed->losses = (struct read_losses){0};
    read_more(feed);
}

static void on_up(void *context)
{
    read_more(context);
}

static void on_down(void *context)
{
    struct feed *feed = context;
    feed->losses.unexplained = true;
}

void feed_open(struct feed *feed, const struct redis_url *url)
{
    struct redis_owner owner = {on_up, on_down, feed,
                                redis_silence_ms(feed->lease->settings->lease_ms)};
    feed->redis = redis_open(feed->lease->loop, url, &owner);
}

void feed_close(struct feed *feed)
{
    redis_close(feed->redis);
}
