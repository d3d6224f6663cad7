/* The file browser's download of a folder or of several files, as one zip from one revision. */
#pragma once

#include "ops/command/gateway/http/request.h"

int archive_answer(struct http_request *request);
