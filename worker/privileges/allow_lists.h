/*
 * The system calls that a node's children may make.
 *
 * A call that is not on a list halts its caller and is reported to a *listener*, which the node
 * holds. Cells inherit the filter of their worker or template, but their own filter's ENOSYS takes
 * precedence over a report, so no program can cause one.
 */
#pragma once

#include "common/base/fault.h"

enum allow_list {
    ALLOW_LIST_CLERK,
    ALLOW_LIST_TEMPLATE,
    ALLOW_LIST_WORKER,
    /* gVisor's host processes inherit it and have lists of their own, so it denies only a few. */
    ALLOW_LIST_ABOVE_GVISOR,
};

/* Needs no_new_privs. The listener is the caller's to close, and is -1 if there is none. */
int allow_lists_load(enum allow_list list, int *listener, struct fault *fault);

/* For a listener that is readable: the name of the call that it reports, to free, or NULL. */
char *allow_lists_take_report(int listener);
