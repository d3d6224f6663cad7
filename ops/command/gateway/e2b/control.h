/* A sandbox's life: the handlers that make it, prolong it and end it. */
#pragma once

#include "ops/command/gateway/http/request.h"

int control_create(struct http_request *request);
int control_connect(struct http_request *request);
int control_describe(struct http_request *request);
int control_set_timeout(struct http_request *request);
int control_kill(struct http_request *request);
