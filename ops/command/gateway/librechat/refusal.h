/* A request's fault, as LibreChat is told of it. */
#pragma once

#include "ops/command/gateway/http/request.h"

void refusal_answer(struct http_request *request, unsigned status);
/* Whether the same request would meet the same fault again, so that "please retry" is bad advice.
 */
bool refusal_is_lasting(const struct http_request *request);
