/* What the operations on whole files share with others that write one. */
#pragma once

#include "worker/operations/task/task.h"

/* Drafts a file at a path as a job gave it. A file that it replaces passes on its executable bit.
 */
int drafted_files_put(struct task *task, const char *path, const char *data, size_t size,
                      bool uploaded);
/* The same for an uploaded file that is in the store already. */
int drafted_files_link(struct task *task, const char *path, const struct linked_source *source);

/* Sets the result's `files` to all that the draft changes. */
void drafted_files_report(struct task *task);
/* Adds a folder, and those that lead to it. */
int drafted_files_add_folder(struct task *task, const char *path);
/*
 * The path that `path`, which is `from` or lies beneath it, has once `from` is called `to`. Returns
 * NULL with the task's fault if that is too long or too deep.
 */
const char *drafted_files_rename(struct task *task, const char *path, const char *from,
                                 const char *to);
