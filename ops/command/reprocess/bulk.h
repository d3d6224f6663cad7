/* What `replay` and `batch` share: one piece of work on each of many stored conversations. */
#pragma once

#include "common/base/digest.h"
#include "ops/command/cli/client.h"

enum { EXIT_FINDINGS = 1, EXIT_UNFINISHED = 2 };

struct tally {
    int64_t good, bad, skipped;
};

struct visit;

/* The part that differs between the commands. A `line` is one conversation's line of the report. */
struct method {
    const char *name;
    const char *unit, *good, *bad; /* words for the summary */
    const char *nothing_done;
    bool dates_select_runs; /* and not conversations by their last use */
    /* Fills in the numbers that every line has, also one that ends with an error. */
    void (*begin)(struct value *line);
    /* Runs in a child process. -1 with the visit's fault leaves the conversation for a resume. */
    int (*perform)(struct visit *visit);
    void (*count)(const struct value *line, struct tally *tally);
    /* Appends what a person should hear about, which may be nothing. */
    void (*describe)(const struct value *line, struct buffer *out);
};

struct bulk {
    struct arena *arena;
    const struct method *method;
    const void *context; /* the method's own */
    struct command_line line;
    /* All that decides the work. A report is resumed only by a command with an equal one. */
    struct value *request;

    struct value *named;
    const char *tenant, *report_path, *wait_s;
    int64_t since_ms, until_ms; /* the first is included, the second is not */
    int64_t parallel;
    bool json;

    const struct value *pool;     /* the result of `capabilities` */
    const struct value *selected; /* {conversation: tenant, or nil if it is not stored} */
    const char *run_id;           /* the same after a resume */
};

/* Set the arena, the method and the line's usage and summary first. Exits on a mistake. */
void bulk_parse(struct bulk *bulk, const struct option_spec *own, int argc, char **argv);

/* Does the work, or what the report shows to be left of it. Returns the exit code. */
int bulk_run(struct bulk *bulk);
