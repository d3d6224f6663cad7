/*
 * The kinds of cell that a worker can keep ready. The first are those of the warm Python
 * interpreters that a node keeps, of which a smaller one is cheaper to fork and destroy.
 */
#pragma once

#include "common/base/value.h"

enum template_id {
    TEMPLATE_BARE,
    TEMPLATE_DOCUMENTS,
    TEMPLATE_DATA,
    TEMPLATE_STATISTICS,
    TEMPLATE_COUNT,
    TEMPLATE_NONE = TEMPLATE_COUNT, /* a plain cell, which executes a command line */
    /* In the rest, a command has been started ahead. */
    TEMPLATE_NODE,
    TEMPLATE_OFFICE,
    TEMPLATE_KINDS,
};

/* struct cell_kind, in worker/cell/cell_pool.h, explains the members that it shares. */
struct template_row {
    const char *name;            /* for Python, that of a preload set in python/preload.py */
    const char *const *mentions; /* for Python, the words in a source that call for it */
    const char *const *command;
    const char *stands_for;         /* the launcher of a language whose work that command does */
    const char *const *early_reads; /* how the variables begin that it reads as it starts */
    int spare_cells;
    bool on_demand;
    enum template_id fallback;
    int64_t least_memory_mb, least_processes;
};

enum { TEMPLATES_SCANNED_BYTES = 64 * 1024 };

const struct template_row *templates_row(enum template_id id);
/* How many of Python's a node keeps, counted from the first. */
int templates_kept(bool preloads);

/*
 * The last template that has a library which the source mentions, or `least` if that comes later.
 * Any template can run any program, so a wrong guess costs only time.
 */
enum template_id templates_choose(enum template_id least, const char *source, size_t size);

/* The kind for a language's command, in a job with the map `env`. Either may be NULL. */
enum template_id templates_for_command(const char *command, const struct value *env);

/* Whether an environment variable is one that Python or a preloaded library reads as it starts. */
bool templates_have_read(const char *variable);
