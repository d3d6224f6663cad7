#include "worker/operations/task/mounted_skills.h"

struct skill_scope mounted_skills_scope(const struct task *task)
{
    return (struct skill_scope){task->child->store, task->job.tenant, task->job.user};
}

static int write_skill(struct task *task, const struct skill *skill, skill_file_writer *write,
                       void *context)
{
    if (skill->is_damaged)
        return FAULT(&task->fault, "storage", "the skill \"%s\" is damaged", skill->name);
    for (const struct skill_file *file = skill->files; file < skill->files + skill->count; file++)
        if (write(context, arena_printf(task->arena, "%s/%s", skill->name, file->path), file->data,
                  file->size, file->executable) < 0)
            return FAULT_ERRNO(&task->fault, "sandbox", "cannot provide the skill \"%s\"",
                               skill->name);
    return 0;
}

struct value *mounted_skills_provide(struct task *task, skill_file_writer *write, void *context)
{
    const struct value *mounted = task->conversation.state.skills;
    const struct skill_scope scope = mounted_skills_scope(task);
    struct value *hashes = value_new(task->arena, VALUE_MAP);
    for (size_t i = 0; i < value_count(mounted); i++) {
        const char *name = skills_name_in(value_str(value_at(mounted, i)), scope.user);
        if (!name || value_get(hashes, name))
            continue;
        const struct skill *skill = skills_load(task->arena, &scope, name, &task->fault);
        if (!skill && same(task->fault.code, "not_found"))
            continue;
        if (!skill || (write && write_skill(task, skill, write, context) < 0))
            return NULL;
        task->is_private |= skill->user != NULL;
        value_set_str(hashes, name, skill->sha256);
    }
    return hashes;
}
