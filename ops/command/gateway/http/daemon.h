/* libmicrohttpd on the default event loop. There is one in a process. */
#pragma once

#include "ops/command/gateway/http/stream.h"

struct daemon_plan {
    int listener;                          /* it is taken over */
    const char *certificate, *private_key; /* as PEM; both NULL without TLS */
    int64_t most_connections;
    int64_t memory_bytes; /* for the bodies of all requests together */
    struct stream_rules rules;
};

/* `plan` must stay valid. */
int daemon_start(const struct daemon_plan *plan, struct fault *fault);
/* Takes no more connections, and ends the event loop once the open requests have their answers. */
void daemon_drain(void);
/* After that: treats the remaining clients as if they had hung up. */
void daemon_give_up(void);
/* Once the event loop has ended. */
void daemon_stop(void);
