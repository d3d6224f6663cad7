/*
 * POST /exec. A call runs in a conversation of its own, which is erased afterwards, unless it has a
 * `runtime_session_hint`: that names a conversation which lasts.
 */
#pragma once

#include "ops/command/gateway/http/request.h"

int exec_handle(struct http_request *request);
