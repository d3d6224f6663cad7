/* The file browser's routes for moving about a workspace and arranging it. */
#pragma once

#include "ops/command/gateway/http/request.h"

int folders_get_cwd(struct http_request *request);
int folders_set_cwd(struct http_request *request);
int folders_list(struct http_request *request);
/* By name, for the files that a user mentions with @. */
int folders_search(struct http_request *request);
int folders_make(struct http_request *request);
int folders_move(struct http_request *request);
int folders_delete(struct http_request *request);
