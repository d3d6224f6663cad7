/* The routes for files that are stored already. A file that is not the caller's is not found. */
#pragma once

#include "ops/command/gateway/http/request.h"

int files_download(struct http_request *request);
int files_describe(struct http_request *request);
int files_delete(struct http_request *request);
int files_list(struct http_request *request);
