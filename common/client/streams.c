#include "common/client/streams.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

enum {
    SILENCE_MS = 10000,
    MOST_HANG_UPS = 3,
    ALWAYS_CARRIED_BYTES = 1000000, /* no setting of Redis can forbid a command of this size */
};

void streams_note_failure(void *context, const char *reason, bool lasting)
{
    struct pool_streams *streams = context;
    if (strstr(reason, "ERR Protocol error") || strstr(reason, "closed") ||
        strstr(reason, strerror(EPIPE)) || strstr(reason, strerror(ECONNRESET)))
        streams->last_failure = STREAMS_HUNG_UP;
    else if (strstr(reason, strerror(ENOENT)) || strstr(reason, strerror(ECONNREFUSED)))
        streams->last_failure = STREAMS_NOBODY_THERE;
    else
        streams->last_failure = lasting ? STREAMS_REFUSED : STREAMS_FAILED;
}

static void note_up(void *context)
{
    struct pool_streams *streams = context;
    streams->expects_redis = true;
}

int streams_open(struct pool_streams *streams, const struct settings *settings, struct fault *fault)
{
    *streams = (struct pool_streams){0};
    const struct redis_owner owner = {.on_up = note_up,
                                      .context = streams,
                                      .silence_ms = SILENCE_MS,
                                      .on_failure = streams_note_failure};
    return blocking_open(&streams->connection, settings, owner, fault);
}

void streams_close(struct pool_streams *streams)
{
    blocking_close(&streams->connection);
}

struct value *streams_call(struct pool_streams *streams, const struct command *command,
                           struct arena *arena, struct fault *fault)
{
    return streams->carrier ? streams->carrier->call(streams, command, arena, fault)
                            : redis_call(streams->connection.redis, command, arena, fault);
}

void streams_pause(struct pool_streams *streams, int64_t ms)
{
    if (streams->carrier)
        streams->carrier->pause(streams, ms);
    else
        poll(NULL, 0, (int)ms);
}

const char *streams_replies(const struct pool_streams *streams, struct arena *arena,
                            const char *name)
{
    return arena_printf(arena, "%s:reply:%s", streams->connection.prefix, name);
}

bool streams_may_recover(const struct pool_streams *streams)
{
    return streams->last_failure != STREAMS_REFUSED &&
           (streams->last_failure != STREAMS_NOBODY_THERE || streams->expects_redis);
}

/* Returns 1, 0, or -1 with a fault. */
static int has_key(struct pool_streams *streams, const char *name, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct command command = {0};
    COMMAND_ADD(&command, "EXISTS", blocking_key(&streams->connection, &arena, name));
    return (int)value_int(streams_call(streams, &command, &arena, fault), -1);
}

/* This may be a demoted master, whose address now leads to another, so it is dialled again. */
static int report_absence(struct pool_streams *streams, const char *absence, struct fault *fault)
{
    if (streams->carrier) {
        streams->carrier->reset();
        return FAULT(fault, NULL, "%s", absence);
    }
    redis_reset(streams->connection.redis, absence);
    return FAULT(fault, NULL, "%s at %s (prefix %s)", absence, streams->connection.url.shown,
                 streams->connection.prefix);
}

int streams_check_pool(struct pool_streams *streams, struct fault *fault)
{
    static const struct {
        const char *key, *absence;
    } roles[] = {{"scheduler", "no scheduler is active"}, {"leases", "no node has joined"}};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        int present = has_key(streams, roles[i].key, fault);
        if (present <= 0)
            return present < 0 ? -1 : report_absence(streams, roles[i].absence, fault);
    }
    return 0;
}

const struct value *streams_carry(struct pool_streams *streams, struct arena *arena,
                                  const struct command *command, bool *too_large,
                                  struct fault *fault)
{
    struct command ping = {0};
    command_add(&ping, "PING");
    for (int hang_ups = 0; hang_ups < MOST_HANG_UPS; hang_ups++) {
        const struct value *reply = streams_call(streams, command, arena, fault);
        if (reply || streams->last_failure != STREAMS_HUNG_UP ||
            !streams_call(streams, &ping, arena, fault))
            return reply;
    }
    *too_large = true;
    return NULL;
}

const char *streams_add_job(struct pool_streams *streams, struct arena *arena,
                            const struct buffer *payload, bool *too_large, struct fault *fault)
{
    struct command command = {0};
    COMMAND_ADD(&command, "XADD", blocking_key(&streams->connection, arena, "jobs"), "*", "job");
    command_add_bytes(&command, payload->data, payload->size);
    if (payload->size <= ALWAYS_CARRIED_BYTES)
        return value_str(streams_call(streams, &command, arena, fault));
    const struct value *reply = streams_carry(streams, arena, &command, too_large, fault);
    if (*too_large)
        fault_format(fault, NULL,
                     "Redis hangs up on this job of %zu bytes; raise its proto-max-bulk-len and "
                     "client-query-buffer-limit",
                     payload->size);
    return value_str(reply);
}
