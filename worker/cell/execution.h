/* Running the one program of a parked cell, until it ends or is stopped. */
#pragma once

#include "worker/cell/capture.h"
#include "worker/cell/cell.h"

enum ending {
    ENDING_NONE,
    ENDING_EXITED,
    ENDING_SIGNALLED,
    ENDING_TIMED_OUT,
    ENDING_OUT_OF_MEMORY,
    ENDING_INTERRUPTED,
};

struct execution {
    struct buffer request;     /* see protocol.h */
    const struct value *input; /* may be NULL */
    int64_t timeout_ms, memory_mb;
    int interrupt; /* the program is stopped when this is readable */
    /* If set, gets each channel's text, 0 for stdout and 1 for stderr, up to the output limit. */
    void (*on_output)(void *context, int channel, const char *text, size_t size);
    void *context;

    enum ending ending;
    int number; /* the exit code or the signal */
    struct capture output[2];
    int64_t run_us, cpu_us, peak_bytes;
};

#define AUTO_EXECUTION __attribute__((cleanup(execution_free)))

void execution_add_word(struct execution *execution, const char *word);

/*
 * A program that fails is an ending; -1 means that the sandbox broke. On return nothing in the cell
 * is running, so its files can be read.
 */
int execution_run(struct execution *execution, struct cell *cell, struct fault *fault);
void execution_free(struct execution *execution);
