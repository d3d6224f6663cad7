/* What a job does to its conversation's idle time, and what a time to live does to a job. */
#pragma once

#include "worker/operations/task/task.h"

/* Erases a conversation whose time to live had run out when the job arrived, and opens it anew. */
int idleness_end_if_lapsed(struct task *task);
/* Notes the job as a use, if it is one. A time to live then stands still until idleness_end_use. */
int idleness_begin_use(struct task *task);
void idleness_end_use(struct task *task);
