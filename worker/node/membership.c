#include "worker/node/membership.h"

#include <bsd/string.h>
#include <fcntl.h>
#include <stdlib.h>

#include "common/base/digest.h"
#include "common/base/io.h"
#include "common/base/log.h"
#include "common/protocol/assignment.h"
#include "common/protocol/node_description.h"
#include "common/redis/diagnosis.h"
#include "common/redis/scripts.h"

enum { READ_BLOCK_MS = 1000 };

struct membership {
    struct ev_loop *loop;
    const struct node_plan *plan;
    const struct settings *settings;
    struct membership_owner owner;
    struct redis *commands;
    struct redis *feed; /* blocks in XREAD */
    ev_timer lease;
    char id[TOKEN_SIZE]; /* new each time it joins */
    char cursor[48];
    struct assignment_pace pace;
    bool may_join, joined, has_ever_joined, draining, halted;
    bool renewing, reading; /* an answer is awaited on `commands`, and on `feed` */
};

static void end(const struct membership *membership, const char *failure)
{
    membership->owner.on_end(membership->owner.context, failure);
}

static const char *stream_key(const struct membership *membership, struct arena *arena)
{
    return arena_printf(arena, "%s:node:%s", membership->settings->prefix, membership->id);
}

static void read_stream(struct membership *membership);

static void on_read(void *context, const struct value *reply)
{
    struct membership *membership = context;
    AUTO_ARENA struct arena arena = {0};
    const struct value *stream = value_at(reply, 0), *entries = value_at(stream, 1);
    bool is_own = same(value_str(value_at(stream, 0)), stream_key(membership, &arena));
    membership->reading = false;
    assignment_pace_note(&membership->pace, value_count(entries), !reply);
    for (size_t i = 0; is_own && i < value_count(entries); i++) {
        const struct value *entry = value_at(entries, i);
        const struct value *packed = value_get(value_pairs(&arena, value_at(entry, 1)), "message");
        strlcpy(membership->cursor, value_str(value_at(entry, 0)), sizeof membership->cursor);
        if (packed)
            membership->owner.on_message(membership->owner.context, packed->bytes, packed->size);
    }
    if (reply)
        read_stream(membership);
}

static void read_stream(struct membership *membership)
{
    if (membership->reading || !membership->joined || membership->halted)
        return;
    AUTO_ARENA struct arena arena = {0};
    struct command command = {.blocks_ms =
                                  min_of(READ_BLOCK_MS, membership->settings->lease_ms / 2)};
    COMMAND_ADD(&command, "XREAD", "COUNT");
    command_add_int(&command, assignment_pace_count(&membership->pace));
    command_add(&command, "BLOCK");
    command_add_int(&command, command.blocks_ms);
    COMMAND_ADD(&command, "STREAMS", stream_key(membership, &arena), membership->cursor);
    membership->reading = redis_send(membership->feed, &command, on_read, membership);
}

/* Redis may have come back with an older stream. Messages stay there until their job ends. */
static void on_feed_up(void *context)
{
    struct membership *membership = context;
    strlcpy(membership->cursor, "0", sizeof membership->cursor);
    read_stream(membership);
}

static void on_joined(void *context, const struct value *reply)
{
    struct membership *membership = context;
    membership->renewing = false;
    if (!reply)
        return;
    if (same(value_str(reply), "needs_gvisor")) {
        end(membership, "the pool's scheduler has isolation=gvisor, so this node must have it too");
        return;
    }
    if (!same(value_str(reply), "noeviction")) {
        const char *message = "Redis could evict waiting jobs; set maxmemory-policy to noeviction";
        if (membership->has_ever_joined)
            LOG_ERROR("node.unsafe_redis", "message", message);
        else
            end(membership, message);
        return;
    }
    LOG_INFO("node.joined", "name", membership->plan->name, "node", membership->id);
    membership->joined = true;
    on_feed_up(membership);
    if (!membership->has_ever_joined) {
        membership->has_ever_joined = true;
        membership->owner.on_first_join(membership->owner.context);
    }
}

static void describe(const struct node_plan *plan, struct buffer *out)
{
    AUTO_BUFFER struct buffer boot = {0};
    io_read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot, KB);
    buffer_truncate(&boot, strcspn(buffer_text(&boot), "\n"));
    struct node_description description = {
        .name = plan->name,
        .machine = buffer_text(&boot),
        .version = SANDPOOL_VERSION,
        .workers = (int64_t)plan->worker_count,
        .clerks = plan->settings->clerks,
        .uses_gvisor = settings_use_gvisor(plan->settings),
    };
    node_description_encode(out, &description);
}

static void register_node(void *context, const struct value *memory)
{
    struct membership *membership = context;
    membership->renewing = false;
    if (!memory || membership->halted)
        return;
    if (!membership->has_ever_joined)
        scripts_warn_of_unknown_policy(memory);
    AUTO_BUFFER struct buffer description = {0};
    struct command command = {0};
    describe(membership->plan, &description);
    scripts_command(&command, "join", membership->settings->prefix);
    command_add(&command, membership->id);
    command_add_int(&command, membership->settings->lease_ms);
    command_add_bytes(&command, description.data, description.size);
    command_add(&command, value_str(memory));
    membership->renewing = redis_send(membership->commands, &command, on_joined, membership);
}

static void join(struct membership *membership)
{
    membership->renewing = scripts_ask_memory(membership->commands, register_node, membership);
}

static void on_renewed(void *context, const struct value *reply)
{
    struct membership *membership = context;
    membership->renewing = false;
    if (!reply || value_int(reply, 0))
        return;
    if (membership->draining) {
        end(membership, NULL);
        return;
    }
    /* Its jobs have been given to others, and its old name may still be in their way. */
    LOG_WARNING("node.lease_lost", "name", membership->plan->name, "node", membership->id);
    membership->joined = false;
    membership->owner.on_lease_lost(membership->owner.context);
    digest_token(membership->id);
    join(membership);
}

/* Joins or renews. A draining node ends here once it holds no job. */
static void renew(struct membership *membership)
{
    bool is_cut_off = !membership->joined || !redis_is_up(membership->commands);
    if (membership->draining && is_cut_off &&
        !membership->owner.has_work(membership->owner.context)) {
        end(membership, NULL);
        return;
    }
    if (!membership->may_join || membership->halted ||
        (membership->renewing && !(membership->draining && membership->joined)))
        return;
    if (!membership->joined) {
        join(membership);
        return;
    }
    struct command command = {0};
    scripts_command(&command, "renew", membership->settings->prefix);
    command_add(&command, membership->id);
    command_add_int(&command, membership->settings->lease_ms);
    command_add_int(&command, membership->draining);
    membership->renewing = redis_send(membership->commands, &command, on_renewed, membership);
}

static void on_lease_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    renew(timer->data);
}

static void on_rights(void *context, const struct value *reply)
{
    struct membership *membership = context;
    membership->renewing = false;
    if (reply)
        renew(membership);
}

static void on_commands_up(void *context)
{
    struct membership *membership = context;
    scripts_load(membership->commands);
    if (!membership->has_ever_joined)
        membership->renewing = scripts_require_rights(
            membership->commands, membership->settings->prefix, "node", on_rights, membership);
    renew(membership);
    membership->owner.on_connected(membership->owner.context);
}

/* At the start a refusal is a mistake in the settings. Later it may be a change of passwords. */
static void on_failure(void *context, const char *reason, bool lasting)
{
    struct membership *membership = context;
    if (!lasting || membership->has_ever_joined)
        return;
    AUTO_FREE char *message = diagnosis_advise(reason);
    end(membership, message);
}

struct membership *membership_open(struct ev_loop *loop, const struct node_plan *plan,
                                   const struct membership_owner *owner)
{
    struct membership *membership = must_alloc(sizeof *membership);
    *membership = (struct membership){
        .loop = loop, .plan = plan, .settings = plan->settings, .owner = *owner};
    int64_t lease_ms = plan->settings->lease_ms;
    struct redis_owner listener = {on_commands_up, NULL, membership, redis_silence_ms(lease_ms)};
    listener.on_failure = on_failure;
    digest_token(membership->id);
    membership->commands = redis_open(loop, plan->address, &listener);
    listener.on_up = on_feed_up;
    listener.quiet = true;
    membership->feed = redis_open(loop, plan->address, &listener);
    double period = (double)min_of(lease_ms / 5, 1000) / 1000;
    ev_timer_init(&membership->lease, on_lease_timer, period, period);
    membership->lease.data = membership;
    ev_timer_start(loop, &membership->lease);
    return membership;
}

void membership_join(struct membership *membership)
{
    membership->may_join = true;
    renew(membership);
}

void membership_drain(struct membership *membership)
{
    membership->draining = true;
    renew(membership);
}

void membership_halt(struct membership *membership)
{
    membership->halted = true;
}

void membership_close(struct membership *membership)
{
    ev_timer_stop(membership->loop, &membership->lease);
    redis_close(membership->feed);
    redis_close(membership->commands);
    free(membership);
}

bool membership_is_joined(const struct membership *membership)
{
    return membership->joined;
}

struct redis *membership_commands(const struct membership *membership)
{
    return membership->commands;
}
