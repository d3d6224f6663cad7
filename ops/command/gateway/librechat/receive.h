/* The routes for uploads. Each stores the files of a form as a new storage session. */
#pragma once

#include "ops/command/gateway/http/request.h"

int receive_one(struct http_request *request);
/* A file whose name cannot be stored fails alone, and the others are kept. */
int receive_batch(struct http_request *request);
