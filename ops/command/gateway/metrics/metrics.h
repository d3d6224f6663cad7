/*
 * What this gateway has served, for Prometheus. It has an address and a thread of its own, so
 * tenants never reach it and it still answers when they have taken every connection.
 */
#pragma once

#include "common/base/fault.h"

enum gateway_figure {
    GATEWAY_KEYS,
    GATEWAY_KEYS_STALE, /* 1 while the last reading of the file has failed */
    GATEWAY_CONNECTIONS,
    GATEWAY_MOST_CONNECTIONS,
    GATEWAY_CONNECTIONS_DROPPED,
    GATEWAY_REQUESTS_OPEN,
    GATEWAY_RECEIVED_BYTES,
    GATEWAY_SENT_BYTES,
    GATEWAY_FIGURES,
};

/* Does nothing if `address` is NULL. Any address but loopback needs the dashboard's token. */
int gateway_metrics_start(const char *address, struct fault *fault);
void gateway_metrics_stop(void);

void gateway_metrics_add(enum gateway_figure figure, int64_t change);
void gateway_metrics_set(enum gateway_figure figure, int64_t value);
/* `status` is 0 if the client left before it had an answer. */
void gateway_metrics_count_request(const char *path, unsigned status, int64_t elapsed_us);
