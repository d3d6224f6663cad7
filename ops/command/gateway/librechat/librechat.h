/* LibreChat's code API. ops/docs/librechat.md says how it maps to conversations. */
#pragma once

#include "ops/command/gateway/http/api.h"

extern const struct gateway_api librechat_api;
