#include "ops/command/gateway/pool/carrier.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "common/base/table.h"
#include "ops/command/gateway/http/fiber.h"
#include "ops/command/gateway/pool/links.h"

enum {
    BLOCK_MS = 2000, /* after which a request that has heard nothing checks on the pool */
    SMALL_REPLY_BYTES = 128 << 10,
    COPIES_OF_A_REPLY = 3,
};

/* A fiber that awaits a reply. */
struct reply_waiter {
    struct pool_streams *streams;
    struct fiber *fiber;
    struct arena *arena;
    struct value *reply;
    bool has_no_room;
    LIST_ENTRY(reply_waiter) others;
};

/* A command on its way. The last waiter to leave frees it. */
struct pending_command {
    char *words; /* its key among the shared ones; NULL if it is not, or no longer, shared */
    struct redis_link *link;
    LIST_HEAD(, reply_waiter) waiters;
    bool is_over;
};

static const char *prefix;
static struct table shared_commands;

/* NULL for a command that writes. */
static char *words_of(const struct command *command)
{
    if (!starts_with(command->words[0], "XRE") && !same(command->words[0], "EXISTS"))
        return NULL;
    struct buffer words = {0};
    for (int i = 0; i < command->count; i++)
        buffer_printf(&words, "%.*s ", (int)command->sizes[i], command->words[i]);
    return words.data;
}

static void stop_sharing(struct pending_command *pending)
{
    if (pending->words)
        table_remove(&shared_commands, pending->words);
    free(pending->words);
    pending->words = NULL;
}

/* Whether these are the fields of a queued job, or of another job's event. */
static bool is_unwanted(const struct value *fields, const char *wanted_id)
{
    const char *first = value_str(value_at(fields, 0));
    return same(first, "job") ||
           (same(first, "id") && !same(value_str(value_at(fields, 1)), wanted_id));
}

static int64_t weigh_wanted(const struct value *reply, const char *wanted_id)
{
    int64_t bytes = value_is(reply, VALUE_STR) ? (int64_t)reply->size : 0;
    for (size_t i = 0; i < value_count(reply) && !is_unwanted(reply, wanted_id); i++)
        bytes += weigh_wanted(value_at(reply, i), wanted_id);
    return bytes;
}

static struct value *copy_wanted(struct arena *arena, const struct value *reply,
                                 const char *wanted_id)
{
    if (!value_is(reply, VALUE_LIST))
        return redis_copy_reply(arena, reply);
    struct value *copy = value_new(arena, VALUE_LIST);
    for (size_t i = 0; i < reply->size && !is_unwanted(reply, wanted_id); i++)
        value_push(copy, copy_wanted(arena, value_at(reply, i), wanted_id));
    return copy;
}

static void hand_over(struct reply_waiter *waiter, const struct value *reply)
{
    struct pool_streams *streams = waiter->streams;
    int64_t bytes = weigh_wanted(reply, streams->wanted_id);
    waiter->has_no_room = bytes > SMALL_REPLY_BYTES &&
                          request_reserve_passing(streams->context, COPIES_OF_A_REPLY * bytes) < 0;
    if (waiter->has_no_room)
        streams->last_failure = STREAMS_REFUSED;
    else
        waiter->reply = copy_wanted(waiter->arena, reply, streams->wanted_id);
}

static void on_reply(void *context, const struct value *reply)
{
    struct pending_command *pending = context;
    pending->is_over = true;
    stop_sharing(pending);
    for (struct reply_waiter *each = LIST_FIRST(&pending->waiters); each;
         each = LIST_NEXT(each, others)) {
        if (reply)
            hand_over(each, reply);
        fiber_wake(each->fiber);
    }
}

static void on_failure(void *context, const char *reason, bool lasting)
{
    const struct pending_command *pending = context;
    for (struct reply_waiter *each = LIST_FIRST(&pending->waiters); each;
         each = LIST_NEXT(each, others))
        streams_note_failure(each->streams, reason, lasting);
}

static struct pending_command *find_shared(const char *words)
{
    return words ? table_get(&shared_commands, words) : NULL;
}

/* NULL if Redis cannot be reached. */
static struct pending_command *send_or_share(struct pool_streams *streams,
                                             const struct command *command)
{
    AUTO_FREE char *words = words_of(command);
    struct redis_link *link =
        find_shared(words) ? NULL : links_borrow(streams_note_failure, streams);
    /* Another may have sent it while this one was connecting. */
    struct pending_command *pending = find_shared(words);
    if (pending || !link) {
        if (link)
            links_give_back(link);
        return pending;
    }
    pending = must_alloc(sizeof *pending);
    pending->link = link;
    pending->is_over = !links_send(link, command, on_reply, on_failure, pending);
    if (words && !pending->is_over) {
        pending->words = must_copy(words);
        table_put(&shared_commands, words, pending);
    }
    return pending;
}

/* Returns false if the client hung up first. */
static bool await_reply(struct pending_command *pending, struct reply_waiter *waiter,
                        bool ends_on_hang_up)
{
    const struct http_request *request = waiter->streams->context;
    LIST_INSERT_HEAD(&pending->waiters, waiter, others);
    while (!pending->is_over && !(ends_on_hang_up && request->is_gone))
        fiber_wait();
    bool is_over = pending->is_over;
    LIST_REMOVE(waiter, others);
    if (LIST_EMPTY(&pending->waiters)) {
        stop_sharing(pending);
        links_give_back(pending->link);
        free(pending);
    }
    return is_over;
}

static struct value *call_redis(struct pool_streams *streams, const struct command *command,
                                struct arena *arena, struct fault *fault)
{
    struct reply_waiter waiter = {streams, fiber_current(), arena};
    const struct http_request *request = streams->context;
    bool ends_on_hang_up = command->blocks_ms && !request->is_gone;
    struct pending_command *pending = send_or_share(streams, command);
    if (pending && !await_reply(pending, &waiter, ends_on_hang_up))
        return value_new(arena, VALUE_NIL);
    if (!waiter.reply)
        fault_format(fault, NULL,
                     waiter.has_no_room ? REQUEST_NO_MEMORY : "the pool's queue cannot be reached");
    return waiter.reply;
}

static void pause_fiber(struct pool_streams *streams, int64_t ms)
{
    for (int64_t end_ms = monotonic_ms() + ms; ms > 0; ms = end_ms - monotonic_ms())
        fiber_wait_at_most(ms);
}

static const struct streams_carrier carrier = {call_redis, pause_fiber, links_close_idle, BLOCK_MS};

int carrier_start(const struct settings *settings, struct fault *fault)
{
    prefix = settings->prefix;
    return links_start(settings, fault);
}

void carrier_stop(void)
{
    links_close_idle();
}

void carrier_lend(struct client *client, struct http_request *request)
{
    *client = (struct client){
        .streams = {.connection.prefix = prefix,
                    .expects_redis = true,
                    .carrier = &carrier,
                    .context = request},
        .tenant = request->tenant,
        .user = request->user,
        .patience_ms = (int64_t)CLIENT_PATIENCE_S * 1000,
        .is_hasty = true,
    };
}
