/*
 * The gateway's connections to Redis. A request borrows one for each command, so it has one to
 * itself while it waits for events, and nobody waits behind another's large job.
 */
#pragma once

#include "common/client/client.h"
#include "ops/command/gateway/http/request.h"

/* `settings` must stay valid. It connects on first use, so Redis need not be up. */
int links_start(const struct settings *settings, struct fault *fault);
void links_stop(void);

/*
 * Makes `client` one that waits on the request's fiber, and sends as its tenant. It needs no
 * closing. Its faults do not tell where Redis is, since tenants read them.
 */
void links_lend(struct client *client, struct http_request *request);
