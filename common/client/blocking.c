#include "common/client/blocking.h"

int blocking_open(struct blocking_redis *connection, const struct settings *settings,
                  struct redis_owner owner, struct fault *fault)
{
    *connection = (struct blocking_redis){.prefix = settings->prefix};
    if (redis_url_from_settings(&connection->url, settings, fault) < 0)
        return -1;
    owner.quiet = true;
    connection->loop = ev_loop_new(EVFLAG_NOENV);
    connection->redis = redis_open(connection->loop, &connection->url, &owner);
    return 0;
}

void blocking_close(struct blocking_redis *connection)
{
    redis_close(connection->redis);
    if (connection->loop)
        ev_loop_destroy(connection->loop);
}

const char *blocking_key(const struct blocking_redis *connection, struct arena *arena,
                         const char *name)
{
    return arena_printf(arena, "%s:%s", connection->prefix, name);
}
