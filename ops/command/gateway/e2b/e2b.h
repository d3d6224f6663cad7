/* E2B's API, for its code-interpreter SDKs. ops/docs/e2b.md says how much of it there is. */
#pragma once

#include "ops/command/gateway/http/api.h"

/* The routes that make and end sandboxes, which take a key. */
extern const struct gateway_api e2b_control_api;
/* The routes within a sandbox, which take its token. */
extern const struct gateway_api e2b_sandbox_api;
