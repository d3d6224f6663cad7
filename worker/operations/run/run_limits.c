#include "worker/operations/run/run_limits.h"

#include <inttypes.h>

void run_limits_grant(struct task *task)
{
    const struct value *wishes = value_get(task->job.fields, "limits");
    struct limits *limits = arena_alloc(task->arena, sizeof *limits);
    *limits = *task->limits;
    for (const struct ceiling *ceiling = limits_ceilings; ceiling->name; ceiling++) {
        int64_t *granted = limits_at(limits, ceiling->limit_place);
        int64_t asked = value_get_int(wishes, ceiling->name, *granted);
        *granted = min_of(asked, *limits_at(limits, ceiling->place));
        if (*granted < asked)
            task_warn(task, "limits.%s was lowered from %" PRId64 " to this pool's %" PRId64,
                      ceiling->name, asked, *granted);
    }
    task->limits = limits;
}

struct value *run_limits_for_replay(const struct task *task)
{
    struct limits limits = *task->limits;
    struct value *map = value_new(task->arena, VALUE_MAP);
    value_set_int(map, "timeout_ms", limits.timeout_ms);
    value_set_int(map, "memory_mb", limits.memory_mb);
    for (const struct ceiling *ceiling = limits_ceilings; ceiling->name; ceiling++)
        if (value_get(value_get(task->job.fields, "limits"), ceiling->name))
            value_set_int(map, ceiling->name, *limits_at(&limits, ceiling->limit_place));
    return map;
}

const char *run_limits_offer(struct arena *arena, const char *name, int64_t granted, int64_t most)
{
    return granted < most
               ? arena_printf(arena, "; or ask for more with %s, up to %" PRId64, name, most)
               : "";
}
