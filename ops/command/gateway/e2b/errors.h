/* Refusals, in the three forms that E2B's SDKs read. */
#pragma once

#include "ops/command/gateway/http/request.h"

/* The code for a sandbox that was killed, has timed out, or never was. */
#define ERRORS_GONE "sandbox_gone"
/* For what E2B has and we do not. */
#define UNSUPPORTED(request, ...) REFUSE(request, "unsupported", __VA_ARGS__)

/* Sets that fault, and returns -1. */
int errors_report_gone(struct http_request *request);
/* The request's fault as {code, message}, with a code of the Connect protocol. */
struct value *errors_for_connect(struct http_request *request);

void errors_answer_control(struct http_request *request, unsigned status);
void errors_answer_sandbox(struct http_request *request, unsigned status);
