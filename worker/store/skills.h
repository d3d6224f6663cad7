/*
 * Skills: the built-in ones, each tenant's and each user's own, which are one file each in the
 * store. Where names clash, a user's comes before the tenant's, and that before a built-in one.
 */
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
    const char *user;         /* whose own it is, or NULL */
    struct skill_file *files; /* SKILL_TEXT is the first */
    size_t count, room;
    bool is_damaged; /* so that it can be listed and deleted, but not used */
    bool is_built_in;
};

/* The skills as one job sees them. */
struct skill_scope {
    int store;
    const char *tenant;
    const char *user; /* may be NULL */
};

/*
 * A key tells a name of the tenant's (`user` is NULL) from the same name of each of its users. It
 * is the name of a skill's file, and what a conversation remembers of a mount.
 */
const char *skills_key(struct arena *arena, const char *user, const char *name);
/* The name in a key of the tenant's or of this user's; NULL for another user's. */
const char *skills_name_in(const char *key, const char *user);

bool skills_is_built_in(const char *name);
/* A tenant cannot use a reserved name. Its skill takes the place of any other built-in one, so that
 * a new built-in skill never hides a stored one. */
bool skills_is_reserved(const char *name);
/* The built-in names, then the tenant's and the user's, each once. Returns NULL with a fault. */
struct value *skills_names(struct arena *arena, const struct skill_scope *scope,
                           struct fault *fault);
/* The keys of all that the tenant and any of its users have stored. Returns NULL with a fault. */
struct value *skills_stored(struct arena *arena, const struct skill_scope *scope,
                            struct fault *fault);
/* Returns NULL with a fault, which is `not_found` if there is no such skill. */
struct skill *skills_load(struct arena *arena, const struct skill_scope *scope, const char *name,
                          struct fault *fault);

struct skill *skills_new(struct arena *arena, const char *name, const char *description);
/* It borrows what the file points to. */
void skills_add_file(struct skill *skill, const struct skill_file *file);

/* These add a chore to the draft, so that the skill changes once, and only if the job commits. */
int skills_plan_save(struct draft *draft, struct skill *skill, struct fault *fault);
void skills_plan_delete(struct draft *draft, const struct skill *skill);
int skills_finish(const struct conversation *conversation, const struct skill_chore *chore,
                  struct fault *fault);
