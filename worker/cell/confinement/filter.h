/* A cell's seccomp allow-list, and the means of building it, with which daemons build theirs too.
 */
#pragma once

#include <seccomp.h>

#include "common/base/buffer.h"
#include "common/base/fault.h"

/* Appends a cell's BPF program, which answers ENOSYS to every call that is not on the list. */
int filter_compile(struct buffer *program, struct fault *fault);
/* The same for an init that starts no program. It is far shorter, and so quicker to load. */
int filter_compile_reaper(struct buffer *program, struct fault *fault);

struct filter_plan {
    uint32_t otherwise; /* the action for a call that no rule matches */
    int (*add_rules)(scmp_filter_ctx filter);
};

/* Appends any plan's BPF program. */
int filter_build(const struct filter_plan *plan, struct buffer *program, struct fault *fault);

/* For add_rules, and like it these return 0 or a negative errno. Spaces part the names. */
int filter_add(scmp_filter_ctx filter, uint32_t action, const char *names);
int filter_allow(scmp_filter_ctx filter, const char *const *rows, size_t count);
/* Those that a cell may make with any arguments. */
int filter_allow_plain_cell_calls(scmp_filter_ctx filter);

#define FILTER_INT_IS(position, number) SCMP_CMP(position, SCMP_CMP_MASKED_EQ, UINT32_MAX, number)
