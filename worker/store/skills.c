#include "worker/store/skills.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/assets.h"
#include "common/base/io.h"
#include "common/protocol/path.h"
#include "common/protocol/wire.h"
#include "worker/store/store.h"

#define DESCRIPTION_KEY "\ndescription: "

extern const struct asset skill_assets[];

static const struct asset *built_in_text(const char *name)
{
    AUTO_FREE char *path = must_format("%s/" SKILL_TEXT, name);
    return assets_find(skill_assets, path);
}

bool skills_is_built_in(const char *name)
{
    return built_in_text(name);
}

struct value *skills_names(struct arena *arena, int store, const char *tenant, struct fault *fault)
{
    struct value *names = value_new(arena, VALUE_LIST);
    for (const struct asset *asset = skill_assets; asset->name; asset++) {
        size_t size = strcspn(asset->name, "/");
        if (same(asset->name + size, "/" SKILL_TEXT))
            value_push(names, value_new_strn(arena, asset->name, size));
    }
    AUTO_CLOSE int all = io_open_dir(store, "skills");
    const struct value *own = all < 0 ? NULL : io_names(arena, all, tenant);
    if (!own) {
        fault_format_errno(fault, "storage", "cannot list the skills");
        return NULL;
    }
    for (size_t i = 0; i < own->size; i++)
        if (!skills_is_built_in(value_str(value_at(own, i))))
            value_push(names, value_at(own, i));
    return names;
}

struct value *skills_new(struct arena *arena, const char *name, const char *description)
{
    struct value *skill = value_new(arena, VALUE_MAP);
    value_set_str(skill, "name", name);
    value_set_str(skill, "description", description);
    value_set_new(skill, "files", VALUE_LIST);
    return skill;
}

void skills_add_file(struct value *skill, const char *path, const void *data, size_t size,
                     bool executable)
{
    struct value *file = value_push(value_get(skill, "files"), value_new(skill->arena, VALUE_MAP));
    value_set_str(file, "path", path);
    value_set(file, "data", value_new_bin(skill->arena, data, size));
    value_set_bool(file, "executable", executable);
}

static void set_hash(struct value *skill)
{
    AUTO_BUFFER struct buffer bytes = {0};
    char hash[DIGEST_SIZE];
    wire_encode(&bytes, value_get(skill, "files"));
    digest_bytes(bytes.data, bytes.size, hash);
    value_set_str(skill, "sha256", hash);
}

static struct value *load_built_in(struct arena *arena, const char *name, const struct asset *text)
{
    const char *line = strstr(text->data, DESCRIPTION_KEY);
    line = line ? line + strlen(DESCRIPTION_KEY) : "";
    struct value *skill = skills_new(arena, name, arena_copy(arena, line, strcspn(line, "\n")));
    skills_add_file(skill, SKILL_TEXT, text->data, text->size, false);
    for (const struct asset *asset = skill_assets; asset->name; asset++)
        if (asset != text && path_within(asset->name, name))
            skills_add_file(skill, asset->name + strlen(name) + 1, asset->data, asset->size, false);
    set_hash(skill);
    return skill;
}

static int open_shelf(int store, const char *tenant)
{
    AUTO_CLOSE int all = io_open_dir(store, "skills");
    return all < 0 ? -1 : io_open_dir(all, tenant);
}

struct value *skills_load(struct arena *arena, int store, const char *tenant, const char *name,
                          struct fault *fault)
{
    const struct asset *text = built_in_text(name);
    if (text)
        return load_built_in(arena, name, text);
    AUTO_CLOSE int shelf = open_shelf(store, tenant);
    struct value *skill = shelf < 0 ? NULL : store_read(arena, shelf, name);
    if (!skill && errno == ENOENT)
        fault_format(fault, "not_found", "there is no skill \"%s\"; skill_list names them", name);
    else if (!skill)
        fault_format_errno(fault, "storage", "cannot read the skill \"%s\"", name);
    return skill;
}

static struct value *add_chore(struct draft *draft, const struct value *skill)
{
    struct value *chore = value_set_new(draft->chores, "skill", VALUE_MAP);
    value_set(chore, "name", value_get(skill, "name"));
    value_set(chore, "sha256", value_get(skill, "sha256"));
    return chore;
}

int skills_plan_save(struct draft *draft, struct value *skill, struct fault *fault)
{
    struct conversation *conversation = draft->conversation;
    const char *name = draft_new_name(draft, ".skill", fault);
    if (!name)
        return -1;
    set_hash(skill);
    if (store_create(conversation->data, name, skill) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot store the skill");
    value_set_str(add_chore(draft, skill), "staged", name);
    return 0;
}

void skills_plan_delete(struct draft *draft, const struct value *skill)
{
    add_chore(draft, skill);
}

static int change_shelf(const struct conversation *conversation, int shelf,
                        const struct value *chore)
{
    const char *name = value_get_str(chore, "name"), *staged = value_get_str(chore, "staged");
    if (staged)
        return renameat(conversation->data, staged, shelf, name);
    /* When this is repeated, another conversation may have made a new skill of that name. */
    const struct value *there = store_read(conversation->arena, shelf, name);
    if (!there)
        return -1;
    return same(value_get_str(there, "sha256"), value_get_str(chore, "sha256"))
               ? unlinkat(shelf, name, 0)
               : 0;
}

int skills_finish(const struct conversation *conversation, const struct value *chore,
                  struct fault *fault)
{
    int store = conversation->store;
    const char *tenant = conversation->state.tenant;
    const char *path = arena_printf(conversation->arena, "skills/%s", tenant);
    bool made = io_make_dir(store, path, 0700) == 0 && store_sync(store, "skills") == 0;
    AUTO_CLOSE int shelf = made ? open_shelf(store, tenant) : -1;
    if (shelf < 0 || (change_shelf(conversation, shelf, chore) < 0 && errno != ENOENT) ||
        fsync(shelf) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot change the tenant's skills");
    return 0;
}
