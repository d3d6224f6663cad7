/* The `run` operation: decide everything, fill a parked cell, execute, and take in what it left. */
#include <inttypes.h>

#include "common/base/io.h"
#include "common/protocol/event.h"
#include "worker/cell/confinement/confine.h"
#include "worker/operations/run/harvest.h"
#include "worker/operations/run/launch.h"
#include "worker/operations/run/returned.h"
#include "worker/operations/run/run_result.h"
#include "worker/operations/run/run_workspace.h"
#include "worker/operations/run/visibility.h"
#include "worker/operations/task/changes.h"
#include "worker/operations/task/handle.h"
#include "worker/operations/task/mounted_skills.h"
#include "worker/store/purge_plan.h"

struct plan {
    const struct language *language;
    const struct value *code; /* NULL for a saved program */
    const char *path;         /* as stored; NULL for a snippet */
    struct manifest before;
    struct visibility visibility;
};

static int place_program(struct task *task, struct plan *plan, const char *given)
{
    if (plan->code) {
        plan->path = manifest_spell(&plan->before, given);
        plan->visibility.program_bytes = (int64_t)plan->code->size;
        return draft_check(&task->draft, plan->path, (int64_t)plan->code->size, &task->fault);
    }
    const struct file *file = manifest_find(&plan->before, given, &task->fault);
    if (!file)
        return -1;
    plan->path = file->path;
    plan->visibility.program_bytes = file->size;
    return 0;
}

static int make_plan(struct task *task, struct plan *plan)
{
    const struct value *fields = task->job.fields;
    const char *path = value_get_str(fields, "path");
    if (task->conversation.state.disabled)
        return FAULT(&task->fault, "disabled",
                     "code execution is switched off in this conversation");
    plan->code = value_get(fields, "code");
    plan->language =
        languages_choose(task->child->image, value_get_str(fields, "language"), path, &task->fault);
    const struct manifest *manifest = plan->language ? task_manifest(task) : NULL;
    if (!manifest)
        return -1;
    plan->before = *manifest;
    manifest_copy(&task->draft.manifest, manifest);
    task->draft.dry = !job_is_journalled(&task->job);
    if (path && place_program(task, plan, path) < 0)
        return -1;
    plan->visibility.limits = task->limits;
    plan->visibility.program = plan->path;
    plan->visibility.inputs = value_get(fields, "inputs");
    return visibility_choose(&plan->visibility, manifest, &task->fault);
}

static int64_t effective_limit(struct task *task, const char *name, int64_t most)
{
    int64_t asked = value_get_int(value_get(task->job.fields, "limits"), name, most);
    if (asked > most)
        task_warn(task, "limits.%s was lowered from %" PRId64 " to this pool's %" PRId64, name,
                  asked, most);
    return min_of(asked, most);
}

static void publish_output(void *context, int channel, const char *text, size_t size)
{
    const struct task *task = context;
    AUTO_ARENA struct arena arena = {0};
    struct value *event = event_new(&arena, &task->job, "output");
    value_set_str(event, "channel", channel ? "stderr" : "stdout");
    value_set(event, "text", value_new_strn(&arena, text, size));
    task_announce(task, event);
}

static void describe_execution(struct task *task, struct execution *execution)
{
    execution->timeout_ms = effective_limit(task, "timeout_ms", task->limits->timeout_ms);
    execution->memory_mb = effective_limit(task, "memory_mb", task->limits->memory_mb);
    execution->interrupt = task->child->interrupt;
    execution->on_output =
        value_get_bool(task->job.fields, "stream", false) ? publish_output : NULL;
    execution->context = task;
}

static struct cell *fill_cell(struct task *task, const struct launch *launch, int64_t memory_mb)
{
    const struct value *code = launch->code;
    struct fault *fault = &task->fault;
    struct cell *cell = cell_pool_take(task->child->pool, launch->template_id, memory_mb, fault);
    if (!cell ||
        workspace_open(run_workspace(task), cell, &task->conversation, launch->shown, fault) < 0 ||
        (code && launch->path &&
         workspace_write(task->holding.context, launch->path, code, fault) < 0))
        return NULL;
    if (code && launch->job_file &&
        cell_write_job_file(cell, launch->job_file, code->bytes, code->size) < 0) {
        fault_format_errno(fault, "sandbox", "cannot write the snippet into the cell");
        return NULL;
    }
    return cell;
}

static int write_skill_file(void *context, const char *path, const void *data, size_t size,
                            bool executable)
{
    const struct cell *cell = context;
    AUTO_FREE char *place = must_format(CONFINE_HIDDEN "/skills/%s", path);
    if (io_make_parents(cell->scratch, place, 0755) < 0)
        return -1;
    return io_write_file(cell->scratch, place, data, size, executable ? 0755 : 0644);
}

static void announce_start(const struct task *task)
{
    struct value *event = event_new(task->arena, &task->job, "started");
    value_set_str(event, "worker", task->child->name);
    task_announce(task, event);
}

static int purge_uploads(struct task *task, const struct plan *plan)
{
    if (!task->child->settings->delete_uploads_after_run || task->draft.dry)
        return 0;
    const struct manifest *shown = &plan->visibility.shown;
    struct value *paths = value_new(task->arena, VALUE_LIST);
    for (size_t i = 0; i < shown->count; i++) {
        const char *path = shown->files[i]->path;
        const struct file *now = manifest_get(&task->draft.manifest, path);
        if (shown->files[i]->uploaded)
            value_push_str(paths, path);
        if (now && now->uploaded)
            manifest_remove(&task->draft.manifest, path);
    }
    struct purge_request request = {paths, .uploads_only = true};
    struct purge_survivors survivors;
    return paths->size && purge_plan(&task->draft, &request, &survivors, &task->fault) < 0 ? -1 : 0;
}

/* Files beyond the number that may be announced are kept all the same. */
static void report_files(struct task *task, const struct plan *plan, struct value *omitted)
{
    const struct value *changes = changes_between(&plan->before, &task->draft.manifest);
    struct value *files = value_get(task->result, "files");
    int64_t room = task->limits->output_files;
    for (size_t i = 0; i < changes->size; i++) {
        struct value *change = value_at(changes, i), *path = value_get(change, "path");
        if (same(value_get_str(change, "change"), "deleted") || same(path->bytes, plan->path) ||
            room-- > 0) {
            value_push(files, change);
            continue;
        }
        struct value *entry = value_push(omitted, value_new(task->arena, VALUE_MAP));
        value_set(entry, "path", path);
        value_set_str(entry, "reason", "too_many");
    }
}

static void note_for_replay(struct task *task, const struct plan *plan,
                            const struct execution *execution)
{
    struct value *replay = task->replay = value_new(task->arena, VALUE_MAP);
    value_set_int(replay, "revision", task->conversation.state.revision);
    value_set_str(replay, "language", plan->language->name);
    struct value *visible = value_set_new(replay, "visible", VALUE_LIST);
    const struct manifest *shown = &plan->visibility.shown;
    for (size_t i = 0; i < shown->count; i++)
        if (!shown->files[i]->folder)
            value_push_str(visible, shown->files[i]->path);
    struct value *limits = value_set_new(replay, "limits", VALUE_MAP);
    value_set_int(limits, "timeout_ms", execution->timeout_ms);
    value_set_int(limits, "memory_mb", execution->memory_mb);
    value_set_str(replay, "timezone", task->child->settings->timezone);
    value_set(replay, "image", value_get(task->child->image, "id"));
}

int handle_run(struct task *task)
{
    struct plan plan = {0};
    AUTO_EXECUTION struct execution execution = {0};
    if (make_plan(task, &plan) < 0)
        return -1;
    struct launch launch = {plan.language, plan.path, plan.code, &plan.visibility.shown};
    launch_decide(&launch, task, &execution);
    describe_execution(task, &execution);
    struct cell *cell = fill_cell(task, &launch, execution.memory_mb);
    if (!cell)
        return -1;
    note_for_replay(task, &plan, &execution);
    if (!value_set(task->replay, "skills", mounted_skills_provide(task, write_skill_file, cell)))
        return -1;
    announce_start(task);
    if (execution_run(&execution, cell, &task->fault) < 0)
        return -1;

    task_pass_cancellations(task);
    launch_translate(&launch, &execution);
    run_result_report(task, &execution, cell);
    value_set_new(task->result, "files", VALUE_LIST);
    struct value *omitted = value_set_new(task->result, "omitted", VALUE_LIST);
    value_set(task->result, "hidden", plan.visibility.hidden);
    if (execution.ending == ENDING_INTERRUPTED) {
        task_cancel(task);
        return 0;
    }
    if (harvest(&task->draft, task->holding.context, plan.path, omitted, &task->fault) < 0 ||
        purge_uploads(task, &plan) < 0)
        return -1;
    report_files(task, &plan, omitted);
    return returned_attach(task);
}
