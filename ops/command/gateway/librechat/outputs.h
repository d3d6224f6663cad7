/* The files that a run wrote or deleted, as LibreChat is told of them. */
#pragma once

#include "ops/command/gateway/librechat/inputs.h"

/*
 * Copies what the run wrote to a new storage session, and adds all that concerns files to `answer`.
 * It cannot fail: the program has run, so files that could not be kept are named in the answer.
 */
void outputs_deliver(struct http_request *request, const char *workspace,
                     const struct inputs *inputs, const struct value *result, struct value *answer);
