#include "worker/store/skills.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/assets.h"
#include "common/base/io.h"
#include "common/base/table.h"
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

bool skills_is_reserved(const char *name)
{
    return same(name, "docx") || same(name, "pptx") || same(name, "xlsx");
}

/* Two whole names would be too long for a file's name. No name has a space. */
const char *skills_key(struct arena *arena, const char *user, const char *name)
{
    if (!user)
        return name;
    char digest[DIGEST_SIZE];
    digest_bytes(user, strlen(user), digest);
    return arena_printf(arena, "%s %s", digest, name);
}

const char *skills_name_in(const char *key, const char *user)
{
    AUTO_ARENA struct arena arena = {0};
    const char *space = strchr(key, ' ');
    if (!space)
        return key;
    return same(key, skills_key(&arena, user, space + 1)) ? space + 1 : NULL;
}

/* The users' skills lie apart, where a version that knows no users does not look. */
static const char *folder_name(struct arena *arena, const char *tenant, bool of_users)
{
    return of_users ? arena_printf(arena, "%s users", tenant) : tenant;
}

struct value *skills_stored(struct arena *arena, const struct skill_scope *scope,
                            struct fault *fault)
{
    AUTO_CLOSE int all = io_open_dir(scope->store, "skills");
    struct value *keys = all < 0 ? NULL : io_names(arena, all, scope->tenant);
    const struct value *of_users =
        keys ? io_names(arena, all, folder_name(arena, scope->tenant, true)) : NULL;
    if (!of_users) {
        fault_format_errno(fault, "storage", "cannot list the skills");
        return NULL;
    }
    for (size_t i = 0; i < of_users->size; i++)
        value_push(keys, value_at(of_users, i));
    return keys;
}

struct value *skills_names(struct arena *arena, const struct skill_scope *scope,
                           struct fault *fault)
{
    const struct value *keys = skills_stored(arena, scope, fault);
    if (!keys)
        return NULL;
    struct value *names = value_new(arena, VALUE_LIST);
    for (const struct asset *asset = skill_assets; asset->name; asset++) {
        size_t size = strcspn(asset->name, "/");
        if (same(asset->name + size, "/" SKILL_TEXT))
            value_push(names, value_new_strn(arena, asset->name, size));
    }
    AUTO_TABLE struct table seen = {0};
    for (size_t i = 0; i < keys->size; i++) {
        const char *name = skills_name_in(value_str(value_at(keys, i)), scope->user);
        if (name && !skills_is_built_in(name) && table_add(&seen, name))
            value_push_str(names, name);
    }
    return names;
}

struct skill *skills_new(struct arena *arena, const char *name, const char *description)
{
    struct skill *skill = arena_alloc(arena, sizeof *skill);
    *skill = (struct skill){arena, name, description};
    return skill;
}

void skills_add_file(struct skill *skill, const struct skill_file *file)
{
    skill->files =
        arena_extend(skill->arena, skill->files, skill->count, &skill->room, sizeof *file);
    skill->files[skill->count++] = *file;
}

/* This also gives the skill its hash, which is that of its encoded files. */
static struct value *encode(struct skill *skill)
{
    struct value *map = value_new(skill->arena, VALUE_MAP);
    value_set_str(map, "name", skill->name);
    value_set_str(map, "user", skill->user);
    value_set_str(map, "description", skill->description);
    struct value *files = value_set_new(map, "files", VALUE_LIST);
    for (const struct skill_file *file = skill->files; file < skill->files + skill->count; file++) {
        struct value *record = value_push(files, value_new(skill->arena, VALUE_MAP));
        value_set_str(record, "path", file->path);
        value_set(record, "data", value_new_bin(skill->arena, file->data, file->size));
        value_set_bool(record, "executable", file->executable);
    }
    AUTO_BUFFER struct buffer bytes = {0};
    char *hash = arena_alloc(skill->arena, DIGEST_SIZE);
    wire_encode(&bytes, files);
    digest_bytes(bytes.data, bytes.size, hash);
    value_set_str(map, "sha256", skill->sha256 = hash);
    return map;
}

/* Returns NULL and sets errno. */
static struct skill *read_skill(struct arena *arena, int folder, const char *user, const char *name)
{
    const struct value *map = store_read(arena, folder, skills_key(arena, user, name));
    const struct value *files = value_get(map, "files");
    if (!map)
        return NULL;
    struct skill *skill = skills_new(arena, name, value_get_str(map, "description"));
    skill->user = user;
    skill->sha256 = value_get_str(map, "sha256");
    skill->is_damaged = value_count(files) == 0;
    for (size_t i = 0; !skill->is_damaged && i < value_count(files); i++) {
        const struct value *record = value_at(files, i), *data = value_get(record, "data");
        const char *path = value_get_str(record, "path");
        if (path && path_is_clean(path) && value_is(data, VALUE_BIN))
            skills_add_file(skill,
                            &(struct skill_file){path, data->bytes, data->size,
                                                 value_get_bool(record, "executable", false)});
        else
            skill->is_damaged = true;
    }
    return skill;
}

static struct skill *load_built_in(struct arena *arena, const char *name, const struct asset *text)
{
    const char *line = strstr(text->data, DESCRIPTION_KEY);
    line = line ? line + strlen(DESCRIPTION_KEY) : "";
    struct skill *skill = skills_new(arena, name, arena_copy(arena, line, strcspn(line, "\n")));
    skill->is_built_in = true;
    skills_add_file(skill, &(struct skill_file){SKILL_TEXT, text->data, text->size});
    for (const struct asset *asset = skill_assets; asset->name; asset++)
        if (asset != text && path_within(asset->name, name))
            skills_add_file(skill, &(struct skill_file){asset->name + strlen(name) + 1, asset->data,
                                                        asset->size});
    encode(skill);
    return skill;
}

static int open_folder(int store, const char *name)
{
    AUTO_CLOSE int all = io_open_dir(store, "skills");
    return all < 0 ? -1 : io_open_dir(all, name);
}

/* Reads the user's skill, or with no `user` the tenant's. Returns NULL and sets errno. */
static struct skill *read_stored(struct arena *arena, const struct skill_scope *scope,
                                 const char *user, const char *name)
{
    AUTO_CLOSE int folder = open_folder(scope->store, folder_name(arena, scope->tenant, user));
    return folder < 0 ? NULL : read_skill(arena, folder, user, name);
}

struct skill *skills_load(struct arena *arena, const struct skill_scope *scope, const char *name,
                          struct fault *fault)
{
    const struct asset *text = built_in_text(name);
    if (text && skills_is_reserved(name))
        return load_built_in(arena, name, text);
    struct skill *skill = read_stored(arena, scope, scope->user, name);
    if (!skill && errno == ENOENT && scope->user)
        skill = read_stored(arena, scope, NULL, name);
    if (!skill && errno == ENOENT && text)
        return load_built_in(arena, name, text);
    if (!skill && errno == ENOENT)
        fault_format(fault, "not_found", "there is no skill \"%s\"; skill_list names them", name);
    else if (!skill)
        fault_format_errno(fault, "storage", "cannot read the skill \"%s\"", name);
    return skill;
}

static void add_chore(struct draft *draft, const struct skill *skill, const char *staged)
{
    struct skill_chore *chore = arena_alloc(draft->conversation->arena, sizeof *chore);
    *chore = (struct skill_chore){skill->name, skill->sha256, skill->user, staged};
    draft->chores.skill = chore;
}

int skills_plan_save(struct draft *draft, struct skill *skill, struct fault *fault)
{
    const char *name = draft_new_name(draft, ".skill", fault);
    if (!name)
        return -1;
    if (store_create(draft->conversation->data, name, encode(skill)) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot store the skill");
    add_chore(draft, skill, name);
    return 0;
}

void skills_plan_delete(struct draft *draft, const struct skill *skill)
{
    add_chore(draft, skill, NULL);
}

static int change_folder(const struct conversation *conversation, int folder,
                         const struct skill_chore *chore)
{
    const char *key = skills_key(conversation->arena, chore->user, chore->name);
    if (chore->staged)
        return renameat(conversation->data, chore->staged, folder, key);
    /* When this is repeated, another conversation may have made a new skill of that name. */
    const struct skill *there = read_skill(conversation->arena, folder, chore->user, chore->name);
    if (!there)
        return -1;
    return same(there->sha256, chore->sha256) ? unlinkat(folder, key, 0) : 0;
}

int skills_finish(const struct conversation *conversation, const struct skill_chore *chore,
                  struct fault *fault)
{
    int store = conversation->store;
    const char *name = folder_name(conversation->arena, conversation->state.tenant, chore->user);
    const char *path = arena_printf(conversation->arena, "skills/%s", name);
    bool made = io_make_dir(store, path, 0700) == 0 && store_sync(store, "skills") == 0;
    AUTO_CLOSE int folder = made ? open_folder(store, name) : -1;
    if (folder < 0 || (change_folder(conversation, folder, chore) < 0 && errno != ENOENT) ||
        fsync(folder) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot change the tenant's skills");
    return 0;
}
