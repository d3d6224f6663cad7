/* Showing a run: its output as it comes, and then how it ended. */
#pragma once

#include "common/base/value.h"

enum { EXIT_TIMEOUT = 124, EXIT_TROUBLE = 125, EXIT_SIGNALLED = 128 };

/* Start from {0}. */
struct transcript {
    struct buffer shown[2]; /* of stdout and stderr, in the current attempt */
    int write_error;        /* the errno of output that could not be written */
};

/* A listener for a transcript. */
void transcript_on_event(void *context, const struct value *event);

/* Shows the output that did not come live, the warnings and the error. */
void transcript_finish(struct transcript *transcript, const struct value *result);
void transcript_free(struct transcript *transcript);

/* The program's own exit code, or else what a shell and timeout(1) would give. */
int transcript_exit_code(const struct value *result);
