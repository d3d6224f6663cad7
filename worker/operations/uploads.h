/* The operations that bring files in: `upload`, `upload_part` and `upload_drop`. */
#pragma once

#include "worker/operations/task/task.h"

/* Frees what a job that is in the journal had staged. If this fails, the sweep does it later. */
void uploads_release(struct task *task);
