/*
 * Why something failed, in the form a result carries it. A function that takes a fault returns a
 * negative number and fills it in; whoever finally handles it logs or publishes it, once.
 */
#pragma once

#include "common/base/base.h"

struct fault {
    const char *code; /* an error code of the wire, as a literal; NULL if it never goes there */
    int error;        /* the errno behind it, or 0 */
    char message[2048];
};

void fault_format(struct fault *fault, const char *code, const char *format, ...) PRINTF_LIKE(3);
/* As fault_format, and appends the text of errno. */
void fault_format_errno(struct fault *fault, const char *code, const char *format, ...)
    PRINTF_LIKE(3);
void fault_append(struct fault *fault, const char *text);

/* The same, as expressions worth -1: `return FAULT(fault, "not_found", ...)`. */
#define FAULT(...) (fault_format(__VA_ARGS__), -1)
#define FAULT_ERRNO(...) (fault_format_errno(__VA_ARGS__), -1)

/* For messages that both the scheduler and a node can give. */
#define JOB_EXPIRED_FORMAT "the job did not start within %" PRId64 " ms (max_wait_ms)"
#define JOB_UNKNOWN_ADVICE                                                                         \
    "if this job was sent before, that sending may have been done, so resend it under the same id"

/* The result status that an error code belongs to. */
const char *fault_status(const char *code);
