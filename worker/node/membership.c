#include "worker/node/membership.h"

#include <bsd/string.h>
#include <fcntl.h>
#include <stdio.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/protocol/wire.h"
#include "common/redis/diagnosis.h"
#include "common/redis/scripts.h"
#include "worker/node/attempts.h"

enum { READ_BLOCK_MS = 1000 };

static const char *stream_key(const struct node *node, struct arena *arena)
{
    return arena_printf(arena, "%s:node:%s", node->settings->prefix, node->id);
}

static void read_stream(struct node *node);

static void on_read(void *context, const struct value *reply)
{
    struct node *node = context;
    AUTO_ARENA struct arena arena = {0};
    const struct value *stream = value_at(reply, 0), *entries = value_at(stream, 1);
    bool is_own = same(value_str(value_at(stream, 0)), stream_key(node, &arena));
    node->reading = false;
    for (size_t i = 0; is_own && i < value_count(entries); i++) {
        const struct value *entry = value_at(entries, i);
        const struct value *packed = value_get(value_pairs(&arena, value_at(entry, 1)), "message");
        strlcpy(node->cursor, value_str(value_at(entry, 0)), sizeof node->cursor);
        if (packed)
            attempts_receive(node, packed->bytes, packed->size);
    }
    if (reply)
        read_stream(node);
}

static void read_stream(struct node *node)
{
    if (node->reading || !node->joined || node->stopping)
        return;
    AUTO_ARENA struct arena arena = {0};
    struct command command = {.blocks_ms = min_of(READ_BLOCK_MS, node->settings->lease_ms / 2)};
    COMMAND_ADD(&command, "XREAD", "COUNT", "8", "BLOCK");
    command_add_int(&command, command.blocks_ms);
    COMMAND_ADD(&command, "STREAMS", stream_key(node, &arena), node->cursor);
    node->reading = redis_send(node->feed, &command, on_read, node);
}

/* Redis may have come back with an older stream. Messages stay there until their job ends. */
static void on_feed_up(void *context)
{
    struct node *node = context;
    strlcpy(node->cursor, "0", sizeof node->cursor);
    read_stream(node);
}

static void on_joined(void *context, const struct value *reply)
{
    struct node *node = context;
    node->renewing = false;
    if (!reply)
        return;
    if (!same(value_str(reply), "noeviction")) {
        const char *message = "Redis could evict waiting jobs; set maxmemory-policy to noeviction";
        if (node->announced)
            LOG_ERROR("node.unsafe_redis", "message", message);
        else
            node_stop(node, message);
        return;
    }
    LOG_INFO("node.joined", "name", node->plan->name, "node", node->id);
    node->joined = true;
    on_feed_up(node);
    if (!node->announced) {
        node->announced = true;
        puts("ready");
        fflush(stdout);
    }
}

static void describe(const struct node *node, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer boot = {0};
    io_read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot, KB);
    struct value *map = value_new(&arena, VALUE_MAP);
    value_set_str(map, "name", node->plan->name);
    value_set(map, "machine", value_new_strn(&arena, boot.data, strcspn(buffer_text(&boot), "\n")));
    value_set_str(map, "version", SANDPOOL_VERSION);
    value_set_int(map, "workers", (int64_t)node->plan->cpus->size);
    value_set_int(map, "clerks", node->settings->clerks);
    wire_encode(out, map);
}

static void register_node(void *context, const struct value *memory)
{
    struct node *node = context;
    node->renewing = false;
    if (!memory || node->stopping)
        return;
    if (!node->announced)
        scripts_warn_of_unknown_policy(memory);
    AUTO_BUFFER struct buffer description = {0};
    struct command command = {0};
    describe(node, &description);
    scripts_command(&command, "join", node->settings->prefix);
    command_add(&command, node->id);
    command_add_int(&command, node->settings->lease_ms);
    command_add_bytes(&command, description.data, description.size);
    command_add(&command, value_str(memory));
    node->renewing = redis_send(node->commands, &command, on_joined, node);
}

static void join(struct node *node)
{
    node->renewing = scripts_ask_memory(node->commands, register_node, node);
}

static void on_renewed(void *context, const struct value *reply)
{
    struct node *node = context;
    node->renewing = false;
    if (!reply || value_int(reply, 0))
        return;
    if (node->draining) {
        node_stop(node, NULL);
        return;
    }
    /* Its jobs have been given to others, and its old name may still be in their way. */
    LOG_WARNING("node.lease_lost", "name", node->plan->name, "node", node->id);
    node->joined = false;
    attempts_revoke_all(node);
    digest_token(node->id);
    join(node);
}

void membership_renew(struct node *node)
{
    bool is_cut_off = !node->joined || !redis_is_up(node->commands);
    if (node->draining && is_cut_off && !attempts_are_worth_waiting_for(node)) {
        node_stop(node, NULL);
        return;
    }
    if (!node->warm || node->stopping || (node->renewing && !(node->draining && node->joined)))
        return;
    if (!node->joined) {
        join(node);
        return;
    }
    struct command command = {0};
    scripts_command(&command, "renew", node->settings->prefix);
    command_add(&command, node->id);
    command_add_int(&command, node->settings->lease_ms);
    command_add_int(&command, node->draining);
    node->renewing = redis_send(node->commands, &command, on_renewed, node);
}

static void on_lease_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    membership_renew(timer->data);
}

static void on_rights(void *context, const struct value *reply)
{
    struct node *node = context;
    node->renewing = false;
    if (reply)
        membership_renew(node);
}

static void on_commands_up(void *context)
{
    struct node *node = context;
    scripts_load(node->commands);
    if (!node->announced)
        node->renewing =
            scripts_require_rights(node->commands, node->settings->prefix, "node", on_rights, node);
    membership_renew(node);
    attempts_resume(node);
}

/* At the start a refusal is a mistake in the settings. Later it may be a change of passwords. */
static void on_failure(void *context, const char *reason, bool lasting)
{
    struct node *node = context;
    if (!lasting || node->announced)
        return;
    AUTO_FREE char *message = diagnosis_advise(reason);
    node_stop(node, message);
}

void membership_open(struct node *node)
{
    int64_t lease_ms = node->settings->lease_ms;
    struct redis_owner owner = {on_commands_up, NULL, node, redis_silence_ms(lease_ms)};
    owner.on_failure = on_failure;
    digest_token(node->id);
    node->commands = redis_open(node->loop, node->plan->address, &owner);
    owner.on_up = on_feed_up;
    owner.quiet = true;
    node->feed = redis_open(node->loop, node->plan->address, &owner);
    double period = (double)min_of(lease_ms / 5, 1000) / 1000;
    ev_timer_init(&node->lease, on_lease_timer, period, period);
    node->lease.data = node;
    ev_timer_start(node->loop, &node->lease);
}

void membership_close(struct node *node)
{
    ev_timer_stop(node->loop, &node->lease);
    redis_close(node->feed);
    redis_close(node->commands);
}
