#include "ops/command/gateway/e2b/foreground.h"

#include <stdlib.h>

#include "common/base/table.h"
#include "ops/command/gateway/e2b/errors.h"
#include "ops/command/gateway/http/fiber.h"

enum { SHORT_MS = 3000, PAUSE_MS = 50 };

static struct table commands;

static const char *key_of(struct http_request *request, const struct e2b_sandbox *sandbox)
{
    return arena_printf(request->arena, "%s %s", request->tenant, sandbox->id);
}

int foreground_await(struct http_request *request, const struct e2b_sandbox *sandbox)
{
    const char *key = key_of(request, sandbox);
    for (const struct foreground *command; (command = table_get(&commands, key));) {
        if (request->is_gone)
            return REFUSE(request, "cancelled", "the client has gone");
        if (command->started_ms && monotonic_ms() - command->started_ms > SHORT_MS)
            return UNSUPPORTED(request,
                               "background commands are not supported, and a command is still "
                               "running in this sandbox; wait for it or kill it first");
        fiber_wait_at_most(PAUSE_MS);
    }
    return 0;
}

struct e2b_sandbox *foreground_enter(struct http_request *request)
{
    struct e2b_sandbox *sandbox = sandbox_enter(request);
    return sandbox && foreground_await(request, sandbox) == 0 ? sandbox : NULL;
}

int foreground_take(struct http_request *request, const struct e2b_sandbox *sandbox,
                    struct foreground *command)
{
    if (foreground_await(request, sandbox) < 0)
        return -1;
    command->key = key_of(request, sandbox);
    command->pid = 1 + arc4random_uniform(INT32_MAX);
    table_put(&commands, command->key, command);
    return 0;
}

void foreground_release(struct foreground *command)
{
    if (command->key)
        table_remove(&commands, command->key);
    command->key = NULL;
}

struct foreground *foreground_find(struct http_request *request, const struct e2b_sandbox *sandbox)
{
    return table_get(&commands, key_of(request, sandbox));
}
