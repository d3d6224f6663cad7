/*
 * Skills: the built-in ones, and each tenant's own, which are one file each in the store. A skill
 * is {name, description, sha256, files: [{path, data, executable}]}, and its first file is
 * SKILL.md.
 */
#pragma once

#include "worker/store/draft.h"

#define SKILL_TEXT "SKILL.md"

bool skills_is_built_in(const char *name);
/* The built-in names, then the tenant's own. Returns NULL with a fault. */
struct value *skills_names(struct arena *arena, int store, const char *tenant, struct fault *fault);
/* Returns NULL with a fault, which is `not_found` if there is no such skill. */
struct value *skills_load(struct arena *arena, int store, const char *tenant, const char *name,
                          struct fault *fault);

struct value *skills_new(struct arena *arena, const char *name, const char *description);
/* `data` is borrowed. */
void skills_add_file(struct value *skill, const char *path, const void *data, size_t size,
                     bool executable);

/* These add a chore to the draft, so that the skill changes once, and only if the job commits. */
int skills_plan_save(struct draft *draft, struct value *skill, struct fault *fault);
void skills_plan_delete(struct draft *draft, const struct value *skill);
int skills_finish(const struct conversation *conversation, const struct value *chore,
                  struct fault *fault);
