/* Describing, making, moving and removing a sandbox's files and folders. */
#pragma once

#include "ops/command/gateway/http/request.h"

int filesystem_stat(struct http_request *request);
int filesystem_list(struct http_request *request);
int filesystem_make_folder(struct http_request *request);
int filesystem_move(struct http_request *request);
int filesystem_remove(struct http_request *request);
