/* Finds the function that carries an operation out, and how the store is to treat it. */
#pragma once

#include "worker/operations/task/task.h"

struct handler {
    const char *name;
    int (*perform)(struct task *task);
    bool frees_space; /* so it is served even over the quota */
    bool pool_wide;   /* the conversation only names the reply stream */
    enum reserve_right (*right)(const struct task *task); /* NULL for none */
};

const struct handler *handlers_find(const char *name);
enum reserve_right handlers_right(const struct handler *handler, const struct task *task);
