/*
 * Carries a context's variables between the store and a cell. They are a pickle, and so a program:
 * here they are only bytes, and runtimes/site/_sandpool_context reads and writes them in the cell.
 */
#pragma once

#include "worker/cell/cell.h"
#include "worker/operations/task/task.h"
#include "worker/runtimes/templates.h"

/* Start from {0}, which stands for a run without a context. */
struct variables {
    const char *name;
    const struct file *stored; /* NULL if the context is empty */
    struct arena arena;        /* holds `bytes` until the cell has them */
    const char *bytes;
};

/* Reads the job's context, if it names one, from the revision that the task's draft holds. */
int variables_plan(struct variables *variables, struct task *task);
void variables_free(struct variables *variables);

/* What to add to the launch's options. */
const char *variables_option(const struct variables *variables, const struct task *task);
/* The least template that suits them and the snippet. */
enum template_id variables_template(const struct variables *variables, const struct value *code);
int variables_give(struct variables *variables, struct cell *cell, struct fault *fault);

/* Puts what the run left of them in the draft, after its files, and warns of what it could not. */
int variables_collect(const struct variables *variables, struct task *task, const struct cell *cell,
                      const struct execution *execution);
