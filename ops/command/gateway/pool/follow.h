/* Following a job that was sent before, through this gateway or another. */
#pragma once

#include "ops/command/gateway/pool/jobs.h"

/*
 * As jobs_stream, from the job's first event on, and it never cancels the job. Once its events
 * have expired, the result comes from the conversation's journal. Otherwise it is `not_found`.
 */
struct value *follow_job(struct http_request *request, const char *conversation, const char *id,
                         jobs_listener *listener);
