/* The skills that a conversation has mounted, as they are now and as the job's user sees them. */
#pragma once

#include "worker/operations/task/task.h"
#include "worker/store/skills.h"

struct skill_scope mounted_skills_scope(const struct task *task);

/* `path` begins with the skill's name. Returns -1 and sets errno. */
typedef int skill_file_writer(void *context, const char *path, const void *data, size_t size,
                              bool executable);

/*
 * Returns {name: sha256} of those that still exist, and hands each of their files to `write` unless
 * that is NULL. Returns NULL with the task's fault.
 */
struct value *mounted_skills_provide(struct task *task, skill_file_writer *write, void *context);
