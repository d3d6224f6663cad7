/* Generated from schemas/operations/ by `make generate`. Do not edit. */
/*
 * The function behind each operation. Each adds its fields to the task's result and its
 * changes to the task's draft, or returns -1 with the task's fault.
 */
#pragma once

#include "worker/operations/task/task.h"

int handle_run(struct task *task);
int handle_upload(struct task *task);
int handle_upload_drop(struct task *task);
int handle_upload_part(struct task *task);
int handle_download(struct task *task);
int handle_list(struct task *task);
int handle_write(struct task *task);
int handle_read(struct task *task);
int handle_edit(struct task *task);
int handle_view(struct task *task);
int handle_delete(struct task *task);
int handle_copy(struct task *task);
int handle_move(struct task *task);
int handle_mkdir(struct task *task);
int handle_history(struct task *task);
int handle_forget(struct task *task);
int handle_restore(struct task *task);
int handle_skill_list(struct task *task);
int handle_skill_mount(struct task *task);
int handle_skill_create(struct task *task);
int handle_skill_delete(struct task *task);
int handle_configure(struct task *task);
int handle_end(struct task *task);
int handle_capabilities(struct task *task);
int handle_conversations(struct task *task);
