#include "common/redis/joint.h"

#include <stdlib.h>
#include <string.h>

/* Far below any size that Redis can refuse, so a refusal is always one command's own doing. */
enum { MOST_BYTES = 64 << 10 };

struct joint_members {
    size_t count;
    struct {
        redis_callback *callback;
        void *context;
    } each[COMMAND_MAX_WORDS];
};

static void share_reply(void *context, const struct value *reply)
{
    AUTO_FREE struct joint_members *members = context;
    for (size_t i = 0; i < members->count; i++)
        if (members->each[i].callback)
            members->each[i].callback(members->each[i].context, value_at(reply, i));
}

void joint_flush(struct joint *joint)
{
    struct joint_members *members = joint->members;
    if (!members)
        return;
    ev_clear_pending(joint->loop, &joint->turn_end);
    joint->members = NULL;
    bool sent = connection_send(joint->connection, &joint->command, share_reply, members);
    arena_free(&joint->arena);
    joint->command.count = 0;
    joint->bytes = 0;
    if (!sent)
        share_reply(members, NULL);
}

static void on_turn_end(struct ev_loop *loop, ev_idle *watcher, int events)
{
    joint_flush(watcher->data);
}

static size_t size_of(const struct command *command)
{
    size_t bytes = 0;
    for (int i = 0; i < command->count; i++)
        bytes += command->sizes[i];
    return bytes;
}

static bool can_join(const struct joint *joint, const struct command *command, size_t bytes)
{
    const struct command *gathered = &joint->command;
    if (!command->shared_words || command->shared_words != gathered->shared_words ||
        gathered->count + command->count - command->shared_words > COMMAND_MAX_WORDS ||
        joint->bytes + bytes > MOST_BYTES)
        return false;
    for (int i = 0; i < command->shared_words; i++)
        if (command->sizes[i] != gathered->sizes[i] ||
            memcmp(command->words[i], gathered->words[i], command->sizes[i]) != 0)
            return false;
    return true;
}

static void add_member(struct joint_members *members, redis_callback *callback, void *context)
{
    members->each[members->count].callback = callback;
    members->each[members->count++].context = context;
}

/* Spares copying a large command. */
static bool send_alone(const struct joint *joint, const struct command *command,
                       redis_callback *callback, void *context)
{
    struct joint_members *members = must_alloc(sizeof *members);
    add_member(members, callback, context);
    if (connection_send(joint->connection, command, share_reply, members))
        return true;
    free(members);
    return false;
}

static void start_gathering(struct joint *joint, int shared_words)
{
    joint->members = must_alloc(sizeof *joint->members);
    joint->command.shared_words = shared_words;
    ev_idle_init(&joint->turn_end, on_turn_end);
    ev_set_priority(&joint->turn_end, EV_MINPRI);
    joint->turn_end.data = joint;
    ev_feed_event(joint->loop, &joint->turn_end, EV_IDLE);
}

bool joint_send(struct joint *joint, const struct command *command, redis_callback *callback,
                void *context)
{
    if (!connection_is_up(joint->connection))
        return false;
    size_t bytes = size_of(command);
    if (joint->members && !can_join(joint, command, bytes))
        joint_flush(joint);
    if (!command->shared_words)
        return connection_send(joint->connection, command, callback, context);
    if (bytes > MOST_BYTES)
        return send_alone(joint, command, callback, context);
    int first = joint->members ? command->shared_words : 0;
    if (!joint->members)
        start_gathering(joint, command->shared_words);
    add_member(joint->members, callback, context);
    for (int i = first; i < command->count; i++) {
        size_t size = command->sizes[i];
        command_add_bytes(&joint->command, arena_copy(&joint->arena, command->words[i], size),
                          size);
    }
    joint->bytes += bytes;
    return true;
}
