/* sandpool's own API: the wire's operations, and files, over HTTP. ops/docs/gateway.md describes
 * it. */
#pragma once

#include "ops/command/gateway/http/api.h"

extern const struct gateway_api native_api;
