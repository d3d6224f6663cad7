/* Listing a tenant's sandboxes, page by page. */
#pragma once

#include "ops/command/gateway/http/request.h"

/* Reads KEY=TEXT&..., whose keys and texts are escaped twice. NULL with a fault. */
struct value *search_read_metadata(struct arena *arena, const char *text, struct fault *fault);

int search_sandboxes(struct http_request *request);
