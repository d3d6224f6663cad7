/* The SDKs' run_code. */
#pragma once

#include "ops/command/gateway/http/request.h"

int execute_code(struct http_request *request);
