#include "common/base/fault.h"

#include <bsd/string.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void fault_format(struct fault *fault, const char *code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(fault->message, sizeof fault->message, format, args);
    va_end(args);
    fault->code = code;
    fault->error = 0;
}

void fault_format_errno(struct fault *fault, const char *code, const char *format, ...)
{
    int error = errno;
    va_list args;
    va_start(args, format);
    vsnprintf(fault->message, sizeof fault->message, format, args);
    va_end(args);
    size_t used = strlen(fault->message);
    snprintf(fault->message + used, sizeof fault->message - used, ": %s", strerror(error));
    fault->code = code;
    fault->error = error;
}

void fault_append(struct fault *fault, const char *text)
{
    strlcat(fault->message, text, sizeof fault->message);
}

const char *fault_status(const char *code)
{
    static const struct {
        const char *code, *status;
    } statuses[] = {
        {"compile_error", "error"},
        {"nonzero_exit", "error"},
        {"signal", "error"},
        {"timeout", "timeout"},
        {"out_of_memory", "out_of_memory"},
        {"cancelled", "cancelled"},
        {"worker_lost", "internal_error"},
        {"storage", "internal_error"},
        {"sandbox", "internal_error"},
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (same(code, statuses[i].code))
            return statuses[i].status;
    return "rejected";
}
