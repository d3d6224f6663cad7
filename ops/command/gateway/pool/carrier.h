/*
 * Lets a handler use the blocking client of common/client. Requests that ask Redis the same thing
 * at the same time share one command, and each keeps only its own job's events. So a large event
 * crosses once, however many requests watch its conversation.
 */
#pragma once

#include "common/client/client.h"
#include "ops/command/gateway/http/request.h"

/* `settings` must stay valid. */
int carrier_start(const struct settings *settings, struct fault *fault);
void carrier_stop(void);

/*
 * Makes `client` one that waits on the request's fiber, and sends as its tenant. It needs no
 * closing. Its faults do not tell where Redis is, since tenants read them.
 */
void carrier_lend(struct client *client, struct http_request *request);
