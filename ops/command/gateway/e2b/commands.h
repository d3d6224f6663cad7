/* Shell commands, each of which is a run. */
#pragma once

#include "ops/command/gateway/http/request.h"

int commands_start(struct http_request *request);
int commands_kill(struct http_request *request);
