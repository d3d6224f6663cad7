/*
 * Answering while the client is still sending. libmicrohttpd takes no answer in the middle of a
 * body, and after one that precedes the body it closes at once, so that the client may never read
 * it.
 */
#pragma once

#include <microhttpd.h>

#include "common/base/value.h"

/* Writes a short answer straight to the socket, as the connection's last. */
void early_answer_send(struct MHD_Connection *http, unsigned status, const struct value *headers,
                       const struct buffer *body);
