/* One run of a program: what to start, and then how it ended. Start from {0}. */
#pragma once

#include "worker/cell/capture.h"

enum ending {
    ENDING_NONE,
    ENDING_EXITED,
    ENDING_SIGNALLED,
    ENDING_TIMED_OUT,
    ENDING_OUT_OF_MEMORY,
    ENDING_INTERRUPTED,
};

/* How a run fared with the room for its workspace and /tmp. */
struct disk_use {
    bool is_on_disk; /* if not, what it wrote counted as memory, and the rest is unset */
    bool ran_out_of_bytes, ran_out_of_files;
    int64_t bytes, files; /* that it left */
};

struct execution {
    /*
     * Each ends in NUL. Any variables come first. For a plain cell the rest are a command line; a
     * template's interpreter reads a kind, a path and arguments (see runtimes/python/program.py).
     */
    struct buffer words;
    const struct value *input; /* may be NULL */
    int64_t timeout_ms, memory_mb;
    int interrupt; /* the program is stopped when this is readable */
    /* If set, gets each channel's text, 0 for stdout and 1 for stderr, up to the output limit. */
    void (*on_output)(void *context, int channel, const char *text, size_t size);
    void *context;

    /* cell_run fills in the rest. */
    enum ending ending;
    int number; /* the exit code or the signal */
    struct capture output[2];
    int64_t run_us, cpu_us, peak_bytes;
    struct disk_use disk;
};

#define AUTO_EXECUTION __attribute__((cleanup(execution_free)))

/* Call it before the first word. PWD also makes that folder the current one. */
void execution_add_variable(struct execution *execution, const char *name, const char *text);
void execution_add_word(struct execution *execution, const char *word);
bool execution_filled_disk(const struct execution *execution);
void execution_free(struct execution *execution);
