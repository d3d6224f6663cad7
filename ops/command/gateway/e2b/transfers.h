/* The bytes of a sandbox's files, in and out. */
#pragma once

#include "ops/command/gateway/http/request.h"

int transfers_read(struct http_request *request);
int transfers_write(struct http_request *request);
