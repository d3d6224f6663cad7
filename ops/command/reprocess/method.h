/* The part of the work that differs between `replay` and `batch`. */
#pragma once

#include "ops/command/reprocess/visit.h"

struct tally {
    int64_t good, bad, skipped;
};

/* A `line` is one conversation's line of the report. */
struct method {
    const char *unit, *good, *bad; /* words for the summary */
    const char *nothing_done;
    /* Fills in the numbers that every line has, also one that ends with an error. */
    void (*begin)(struct value *line);
    /* Runs in a child process. -1 with the visit's fault leaves the conversation for a resume. */
    int (*perform)(struct visit *visit);
    void (*count)(const struct value *line, struct tally *tally);
    /* Appends what a person should hear about, which may be nothing. */
    void (*describe)(const struct value *line, struct buffer *out);
};
