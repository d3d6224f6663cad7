/* Skills: the built-in ones, and each tenant's own, which are one file each in the store. */
#pragma once

#include "worker/store/draft.h"

#define SKILL_TEXT "SKILL.md"

struct skill_file {
    const char *path, *data;
    size_t size;
    bool executable;
};

struct skill {
    struct arena *arena;
    const char *name, *description, *sha256;
    struct skill_file *files; /* SKILL_TEXT is the first */
    size_t count, room;
    bool is_damaged; /* so that it can be listed and deleted, but not used */
    bool is_built_in;
};

bool skills_is_built_in(const char *name);
/* A tenant cannot use a reserved name. Its skill takes the place of any other built-in one, so that
 * a new built-in skill never hides a stored one. */
bool skills_is_reserved(const char *name);
/* The built-in names, then the tenant's own. Returns NULL with a fault. */
struct value *skills_names(struct arena *arena, int store, const char *tenant, struct fault *fault);
/* Returns NULL with a fault, which is `not_found` if there is no such skill. */
struct skill *skills_load(struct arena *arena, int store, const char *tenant, const char *name,
                          struct fault *fault);

struct skill *skills_new(struct arena *arena, const char *name, const char *description);
/* It borrows what the file points to. */
void skills_add_file(struct skill *skill, const struct skill_file *file);

/* These add a chore to the draft, so that the skill changes once, and only if the job commits. */
int skills_plan_save(struct draft *draft, struct skill *skill, struct fault *fault);
void skills_plan_delete(struct draft *draft, const struct skill *skill);
int skills_finish(const struct conversation *conversation, const struct skill_chore *chore,
                  struct fault *fault);
