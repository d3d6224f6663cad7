/*
 * The function behind each operation of common/protocol/operations.c. Each adds its fields to the
 * task's result and its changes to the task's draft, or returns -1 with the task's fault.
 */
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

int handle_run(struct task *task);
int handle_upload(struct task *task);
int handle_download(struct task *task);
int handle_list(struct task *task);
int handle_read(struct task *task);
int handle_edit(struct task *task);
int handle_view(struct task *task);
int handle_write(struct task *task);
int handle_delete(struct task *task);
int handle_history(struct task *task);
int handle_restore(struct task *task);
int handle_skill_list(struct task *task);
int handle_skill_mount(struct task *task);
int handle_skill_create(struct task *task);
int handle_skill_delete(struct task *task);
int handle_configure(struct task *task);
int handle_end(struct task *task);
int handle_capabilities(struct task *task);
int handle_conversations(struct task *task);
