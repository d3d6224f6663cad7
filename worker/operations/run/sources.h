/* Guesses from a run's source code what it will need. A wrong guess costs only time. */
#pragma once

#include "worker/operations/task/task.h"
#include "worker/runtimes/templates.h"

struct sources {
    struct task *task;
    const struct manifest *shown;
    const struct file *program; /* NULL unless it is stored */
    struct value *texts;        /* those that have been gathered, in the task's arena */
};

/* `code` is NULL for a saved program that is not replaced, and `path` for a snippet. */
struct sources sources_of_program(struct task *task, const struct manifest *shown, const char *path,
                                  const struct value *code);
/*
 * For a shell that starts in `folder`, or in the workspace if that is NULL. It first adds the job's
 * arguments, and the stored scripts that are named. If it says yes, it has added stdin too.
 */
bool sources_start_python(struct sources *sources, const char *folder);
/* Also looks at the stored Python files, which the program may import. */
enum template_id sources_choose_template(const struct sources *sources, enum template_id least);
