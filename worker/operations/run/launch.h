/* How a run's program is started: in which kind of cell, and with what words. */
#pragma once

#include "worker/cell/execution.h"
#include "worker/operations/task/task.h"
#include "worker/runtimes/languages.h"
#include "worker/runtimes/templates.h"

struct launch {
    const struct language *language;
    const char *path;             /* as stored; NULL for a snippet */
    const struct value *code;     /* NULL for a saved program that is not replaced */
    const struct manifest *shown; /* what the run sees */
    const char *folder;           /* where it starts, as an absolute path; NULL for /sandbox */
    const char *options;          /* for a Python program; see runtimes/python/program.py */
    enum template_id least;       /* the least that a Python program needs, whatever its source */

    enum template_id template_id;
    const char *job_file; /* the name in /run/job that `code` gets, or NULL */
    bool stands_in;       /* a warm interpreter is doing what a shell would have started */
};

/* Sets the launch's second part, and the execution's words and input. */
void launch_decide(struct launch *launch, struct task *task, struct execution *execution);

/* Makes the ending of a stand-in that which bash would have reported. */
void launch_translate(const struct launch *launch, struct execution *execution);
