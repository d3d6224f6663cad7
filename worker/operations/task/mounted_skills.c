#include "worker/operations/task/mounted_skills.h"

#include "common/protocol/path.h"
#include "worker/store/skills.h"

static int write_skill(struct task *task, const char *name, const struct value *files,
                       skill_file_writer *write, void *context)
{
    for (size_t i = 0; i < value_count(files); i++) {
        const struct value *file = value_at(files, i), *data = value_get(file, "data");
        const char *inner = value_get_str(file, "path");
        if (!inner || !path_is_clean(inner) || !value_is(data, VALUE_BIN))
            return FAULT(&task->fault, "storage", "the skill \"%s\" is damaged", name);
        if (write(context, arena_printf(task->arena, "%s/%s", name, inner), data->bytes, data->size,
                  value_get_bool(file, "executable", false)) < 0)
            return FAULT_ERRNO(&task->fault, "sandbox", "cannot provide the skill \"%s\"", name);
    }
    return 0;
}

struct value *mounted_skills_provide(struct task *task, skill_file_writer *write, void *context)
{
    const struct value *mounted = task->conversation.state.skills;
    struct value *hashes = value_new(task->arena, VALUE_MAP);
    for (size_t i = 0; i < value_count(mounted); i++) {
        const char *name = value_str(value_at(mounted, i));
        const struct value *skill =
            skills_load(task->arena, task->child->store, task->job.tenant, name, &task->fault);
        if (!skill && same(task->fault.code, "not_found"))
            continue;
        if (!skill ||
            (write && write_skill(task, name, value_get(skill, "files"), write, context) < 0))
            return NULL;
        value_set(hashes, name, value_get(skill, "sha256"));
    }
    return hashes;
}
