#include "ops/command/terminal/connect.h"

#include <inttypes.h>

#include "ops/command/terminal/terminal.h"

enum { MAX_WAIT_S = 86400 };

static void say_waiting(void *context, const char *reason, int64_t patience_ms)
{
    terminal_say("%s; waiting up to %" PRId64 " s", reason, patience_ms / 1000);
}

void connect_client(struct client *client, const struct command_line *line, const char *wait_s)
{
    struct fault fault;
    if (client_open(client, &line->settings, &fault) < 0)
        options_fail(line, "%s", fault.message);
    client->on_wait = say_waiting;
    client->patience_ms =
        1000 * options_number(line, "--wait", wait_s, 0, MAX_WAIT_S, CLIENT_PATIENCE_S);
    client->streams.expects_redis |= wait_s != NULL;
}
