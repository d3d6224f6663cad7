/*
 * Stands in for a node in the queue benchmark: `queue-node REDIS_URL SLOTS`. It joins, keeps its
 * lease, and fetches, decodes and finishes each job as a node does, but runs nothing. It reads as
 * many messages at a time as a node does, and reports usage.
 */
#include <bsd/string.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/config/options.h"
#include "common/protocol/assignment.h"
#include "common/protocol/event.h"
#include "common/protocol/node_description.h"
#include "common/protocol/outcome_summary.h"
#include "common/protocol/wire.h"
#include "common/redis/redis.h"
#include "common/redis/scripts.h"

enum { BLOCK_MS = 1000 };

static struct {
    const struct settings *settings;
    struct redis *commands, *feed;
    int64_t slots;
    char id[TOKEN_SIZE], cursor[42];
    char *stream, *jobs;
    struct assignment_pace pace;
} node = {.cursor = "0"};

struct bench_attempt {
    struct arena arena;
    struct node_message message;
};

static void expect_yes(void *what, const struct value *reply)
{
    if (value_int(reply, 0) != 1)
        errx(1, "Redis refused to %s", (const char *)what);
}

static void finish(struct bench_attempt *attempt, const struct value *payload)
{
    struct arena *arena = &attempt->arena;
    struct job job;
    struct fault fault;
    if (!payload || job_decode(&job, arena, payload->bytes, payload->size,
                               node.settings->limits.job_mb, &fault) < 0)
        errx(1, "a job came without a valid payload");
    AUTO_BUFFER struct buffer event = {0};
    AUTO_BUFFER struct buffer summary = {0};
    struct outcome_summary outcome = {.status = "ok", .has_run_ms = true, .usage.jobs = 1};
    outcome_summary_encode(&summary, &outcome);
    wire_encode(&event, event_new_result(arena, &job));
    struct command command = {0};
    scripts_command(&command, "finish", node.settings->prefix);
    COMMAND_ADD(&command, attempt->message.assignment.entry, attempt->message.assignment.token);
    command_add_bytes(&command, event.data, event.size);
    command_add_bytes(&command, summary.data, summary.size);
    redis_send(node.commands, &command, expect_yes, "finish a job");
    arena_free(arena);
    free(attempt);
}

static void on_fetched(void *context, const struct value *entries)
{
    struct bench_attempt *attempt = context;
    const struct value *fields = value_pairs(&attempt->arena, value_at(value_at(entries, 0), 1));
    finish(attempt, value_get(fields, "job"));
}

static void take_on(const struct value *packed)
{
    struct bench_attempt *attempt = must_alloc(sizeof *attempt);
    if (!assignment_decode(&attempt->message, &attempt->arena, packed->bytes, packed->size))
        errx(1, "the node's stream has an unknown message");
    if (attempt->message.payload) {
        finish(attempt, attempt->message.payload);
        return;
    }
    const char *entry = attempt->message.assignment.entry;
    struct command command = {0};
    COMMAND_ADD(&command, "XRANGE", node.jobs, entry, entry);
    redis_send(node.commands, &command, on_fetched, attempt);
}

static void read_on(void *context, const struct value *reply)
{
    const struct value *entries = value_at(value_at(reply, 0), 1);
    for (size_t i = 0; i < value_count(entries); i++) {
        const struct value *entry = value_at(entries, i);
        strlcpy(node.cursor, value_str(value_at(entry, 0)), sizeof node.cursor);
        take_on(value_at(value_at(entry, 1), 1));
    }
    struct command command = {.blocks_ms = BLOCK_MS};
    assignment_pace_note(&node.pace, value_count(entries), false);
    COMMAND_ADD(&command, "XREAD", "COUNT");
    command_add_int(&command, assignment_pace_count(&node.pace));
    command_add(&command, "BLOCK");
    command_add_int(&command, BLOCK_MS);
    COMMAND_ADD(&command, "STREAMS", node.stream, node.cursor);
    redis_send(node.feed, &command, read_on, NULL);
}

static void on_feed_up(void *context)
{
    read_on(NULL, NULL);
}

static void start_lease_script(struct command *command, const char *name)
{
    scripts_command(command, name, node.settings->prefix);
    command_add(command, node.id);
    command_add_int(command, node.settings->lease_ms);
}

static void renew(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct command command = {0};
    start_lease_script(&command, "renew");
    command_add(&command, "0");
    redis_send(node.commands, &command, expect_yes, "renew the lease");
}

static void on_joined(void *context, const struct value *reply)
{
    static ev_timer lease;
    ev_timer_init(&lease, renew, 1, 1);
    ev_timer_start(EV_DEFAULT, &lease);
    puts("ready");
    fflush(stdout);
}

static void join(void *context)
{
    AUTO_BUFFER struct buffer description = {0};
    struct node_description self = {"stand-in", "bench", SANDPOOL_VERSION, .workers = node.slots};
    node_description_encode(&description, &self);
    scripts_load(node.commands);
    struct command command = {0};
    start_lease_script(&command, "join");
    command_add_bytes(&command, description.data, description.size);
    redis_send(node.commands, &command, on_joined, NULL);
}

static void on_failure(void *context, const char *reason, bool denied)
{
    errx(1, "lost Redis: %s", reason);
}

static void on_stop(struct ev_loop *loop, ev_signal *watcher, int events)
{
    ev_break(loop, EVBREAK_ALL);
}

int main(int argc, char **argv)
{
    static struct arena arena;
    static struct redis_url address;
    static struct command_line line = {.usage = "queue-node REDIS_URL SLOTS", .takes_redis = true};
    struct fault fault;
    if (argc != 3 || !parse_int(argv[2], &node.slots))
        errx(2, "usage: %s", line.usage);
    options_parse(&line, &arena, 3, (char *[]){argv[0], "--redis", argv[1], NULL});
    if (redis_url_from_settings(&address, &line.settings, &fault) < 0)
        errx(2, "%s", fault.message);
    node.settings = &line.settings;
    digest_token(node.id);
    node.stream = must_format("%s:node:%s", line.settings.prefix, node.id);
    node.jobs = must_format("%s:jobs", line.settings.prefix);

    struct redis_owner owner = {.on_up = join, .on_failure = on_failure};
    owner.silence_ms = redis_silence_ms(line.settings.lease_ms);
    node.commands = redis_open(EV_DEFAULT, &address, &owner);
    owner.on_up = on_feed_up;
    node.feed = redis_open(EV_DEFAULT, &address, &owner);
    ev_signal stop;
    ev_signal_init(&stop, on_stop, SIGTERM);
    ev_signal_start(EV_DEFAULT, &stop);
    ev_run(EV_DEFAULT, 0);
    return 0;
}
