/* The operations on skills. */
#include <inttypes.h>
#include <string.h>

#include "common/base/table.h"
#include "common/base/text.h"
#include "common/protocol/path.h"
#include "worker/operations/front_matter.h"
#include "worker/operations/task/handle.h"
#include "worker/operations/task/mounted_skills.h"

enum { DESCRIPTION_CHARS = 1024 };

static struct skill *load(struct task *task, const char *name)
{
    const struct skill_scope scope = mounted_skills_scope(task);
    return skills_load(task->arena, &scope, name, &task->fault);
}

static bool is_absent(const struct task *task)
{
    return same(task->fault.code, "not_found");
}

int handle_skill_list(struct task *task)
{
    struct value *skills = value_set_new(task->result, "skills", VALUE_LIST);
    const struct skill_scope scope = mounted_skills_scope(task);
    const struct value *names = skills_names(task->arena, &scope, &task->fault);
    for (size_t i = 0; i < value_count(names); i++) {
        AUTO_ARENA struct arena arena = {0};
        const char *name = value_str(value_at(names, i));
        const struct skill *skill = skills_load(&arena, &scope, name, &task->fault);
        if (!skill && is_absent(task))
            continue;
        if (!skill)
            return -1;
        struct value *entry = value_push(skills, value_new(task->arena, VALUE_MAP));
        value_set_str(entry, "name", name);
        value_set_str(entry, "description", skill->description);
        if (skill->user)
            value_set_bool(entry, "private", true);
    }
    return names ? 0 : -1;
}

/* Drafts a new list of mounted skills that lacks `key`. */
static struct value *unmount(struct task *task, const char *key)
{
    const struct value *before = task->conversation.state.skills;
    struct value *after = task->draft.state.skills = value_new(task->arena, VALUE_LIST);
    for (size_t i = 0; i < value_count(before); i++)
        if (!same(value_str(value_at(before, i)), key))
            value_push(after, value_at(before, i));
    return after;
}

int handle_skill_mount(struct task *task)
{
    const char *name = value_get_str(task->job.fields, "name");
    const struct skill *skill = load(task, name);
    if (!skill)
        return -1;
    if (skill->is_damaged)
        return FAULT(&task->fault, "storage", "the skill \"%s\" is damaged", name);
    const char *key = skills_key(task->arena, skill->user, name);
    value_push_str(unmount(task, key), key);
    value_set(task->result, "text",
              value_new_strn(task->arena, skill->files[0].data, skill->files[0].size));
    return 0;
}

static int refuse_built_in(struct task *task, const char *name)
{
    return FAULT(&task->fault, "forbidden", "\"%s\" is the name of a built-in skill", name);
}

/* The users' skills count too, so that new names for users bring no new room. */
static int check_room(struct task *task, const struct value *stored)
{
    int64_t count = 0;
    for (size_t i = 0; i < stored->size; i++)
        count += !skills_is_built_in(value_str(value_at(stored, i)));
    if (count >= task->limits->skills)
        return FAULT(&task->fault, "quota_exceeded",
                     "a tenant and its users may have %" PRId64
                     " skills in all (limits.skills); delete one",
                     task->limits->skills);
    return 0;
}

static bool holds(const struct value *keys, const char *key)
{
    for (size_t i = 0; i < keys->size; i++)
        if (same(value_str(value_at(keys, i)), key))
            return true;
    return false;
}

/* Says what the new skill displaces. One that replaces another needs no room. */
static int find_place(struct task *task, const char *name)
{
    const struct skill_scope scope = mounted_skills_scope(task);
    const struct value *stored = skills_stored(task->arena, &scope, &task->fault);
    if (!stored)
        return -1;
    bool replaces = holds(stored, skills_key(task->arena, scope.user, name));
    if (!replaces && check_room(task, stored) < 0)
        return -1;
    value_set_bool(task->result, "replaced", replaces);
    if (replaces)
        task_warn(task, "\"%s\" replaces %s", name,
                  scope.user ? "this user's earlier skill of that name"
                             : "the shared skill of that name, for everyone who uses it");
    else if (holds(stored, name))
        task_warn(task,
                  "for this user, \"%s\" hides the shared skill of that name, which others keep",
                  name);
    return 0;
}

static int choose_files(struct task *task, struct manifest *chosen)
{
    const struct manifest *all = &task->conversation.manifest;
    const struct value *paths = value_get(task->job.fields, "paths");
    AUTO_TABLE struct table seen = {0};
    for (size_t i = 0; i < value_count(paths); i++) {
        const char *path = manifest_spell(all, value_str(value_at(paths, i)));
        if (!manifest_get(all, path))
            return manifest_refuse_absent(all, path, &task->fault);
        if (path_within(path, SKILL_TEXT))
            return FAULT(&task->fault, "invalid_path",
                         SKILL_TEXT " is made from text, so paths cannot name it");
        size_t first, count = table_add(&seen, path) ? manifest_span(all, path, &first) : 0;
        for (size_t k = 0; k < count; k++)
            manifest_put(chosen, all->files[first + k]);
    }
    return 0;
}

static int add_files(struct task *task, struct skill *skill, size_t text_bytes)
{
    struct manifest chosen;
    manifest_init(&chosen, task->arena);
    if (choose_files(task, &chosen) < 0)
        return -1;
    if (chosen.file_bytes + (int64_t)text_bytes > task->limits->skill_mb * MB)
        return FAULT(&task->fault, "too_large", "a skill may hold %" PRId64 " MB (limits.skill_mb)",
                     task->limits->skill_mb);
    for (size_t i = 0; i < chosen.count; i++) {
        const struct file *file = chosen.files[i];
        if (file->folder)
            continue;
        const char *data =
            conversation_read_file(&task->conversation, file, 0, file->size, &task->fault);
        if (!data)
            return -1;
        skills_add_file(
            skill, &(struct skill_file){file->path, data, (size_t)file->size, file->executable});
    }
    return 0;
}

int handle_skill_create(struct task *task)
{
    const struct value *fields = task->job.fields;
    const char *name = value_get_str(fields, "name");
    const char *description = value_get_str(fields, "description");
    if (!*description || strpbrk(description, "\r\n") ||
        text_count(description, strlen(description)) > DESCRIPTION_CHARS)
        return FAULT(&task->fault, "invalid_job",
                     "description must be one line of 1 to %d characters", DESCRIPTION_CHARS);
    if (skills_is_reserved(name))
        return refuse_built_in(task, name);
    AUTO_BUFFER struct buffer text = {0};
    front_matter_write(&text, name, description, value_get_str(fields, "text"));
    struct skill *skill = skills_new(task->arena, name, description);
    skill->user = task->job.user;
    skills_add_file(skill, &(struct skill_file){SKILL_TEXT, text.data, text.size});
    if (add_files(task, skill, text.size) < 0 || find_place(task, name) < 0)
        return -1;
    return skills_plan_save(&task->draft, skill, &task->fault);
}

int handle_skill_delete(struct task *task)
{
    const char *name = value_get_str(task->job.fields, "name");
    const struct skill *skill = load(task, name);
    if (!skill)
        return -1;
    if (skill->is_built_in)
        return refuse_built_in(task, name);
    if (task->job.user && !skill->user)
        return FAULT(
            &task->fault, "forbidden",
            "the skill \"%s\" is the whole tenant's; only a job that names no user can delete it",
            name);
    unmount(task, skills_key(task->arena, skill->user, name));
    skills_plan_delete(&task->draft, skill);
    return 0;
}
