/*
 * What a client is told when its job, or the result, is more than Redis will carry. Redis enforces
 * its limits by closing the connection, and many servers deny CONFIG, so the limits are never
 * known: the scheduler and the nodes conclude them from losses that repeat.
 */
#pragma once

#include "common/protocol/job_description.h"

/* Redis is trusted to carry a message of this size, and so several such jobs in one reply. */
enum { OVERSIZE_SAFE_BYTES = 64 * 1024 };

enum oversize_way { OVERSIZE_INTO_REDIS, OVERSIZE_OUT_OF_REDIS };

/* For a job that cannot be read from Redis. */
void oversize_job_fault(struct fault *fault, int64_t bytes);
/* The same as a result. */
struct value *oversize_job_result(struct arena *arena, const struct job_description *job);

/*
 * Makes a result of `bytes` small. That of a job which may have changed the workspace keeps its
 * status and revision, and is cut short with a warning. Any other becomes a `too_large` refusal.
 */
struct value *oversize_result(struct arena *arena, struct value *result, const char *op,
                              int64_t bytes, enum oversize_way way);
