/* What `replay` or `batch` is asked to do: one piece of work on each of many conversations. */
#pragma once

#include "common/config/options.h"

struct bulk {
    struct arena *arena;
    const char *verb;
    bool dates_select_runs; /* and not conversations by their last use */
    const void *context;    /* the method's own */
    struct command_line line;
    /* All that decides the work. A report is resumed only by a command with an equal one. */
    struct value *request;

    struct value *named;
    const char *tenant, *report_path, *wait_s;
    int64_t since_ms, until_ms; /* the first is included, the second is not */
    int64_t parallel;
    bool json;

    /* The driver fills these in before the first visit. */
    const struct value *pool;     /* the result of `capabilities` */
    const struct value *selected; /* {conversation: tenant, or nil if it is not stored} */
    const char *run_id;           /* the same after a resume */
};

/* Set the arena, the verb and the line's usage and summary first. Exits on a mistake. */
void bulk_parse(struct bulk *bulk, const struct option_spec *own, int argc, char **argv);
