/*
 * The function behind each operation of common/operations.c. Each adds its fields to the task's
 * result and its changes to the task's draft, or returns -1 with the task's fault.
 */
#pragma once

#include "worker/operations/task.h"

struct handler {
    const char *name;
    int (*perform)(struct task *task);
    bool frees_space; /* so it is served even over the quota */
    bool pool_wide;   /* the conversation only names the reply stream */
};

const struct handler *handlers_find(const char *name);

int handle_run(struct task *task);
int handle_upload(struct task *task);
int handle_download(struct task *task);
int handle_list(struct task *task);
