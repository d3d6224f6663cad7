/* The `run` operation: decide everything, fill a parked cell, execute, and take in what it left. */
#include "common/protocol/event.h"
#include "worker/operations/run/displayed.h"
#include "worker/operations/run/harvest.h"
#include "worker/operations/run/launch.h"
#include "worker/operations/run/lost_files.h"
#include "worker/operations/run/missing_file.h"
#include "worker/operations/run/returned.h"
#include "worker/operations/run/run_limits.h"
#include "worker/operations/run/run_result.h"
#include "worker/operations/run/start_folder.h"
#include "worker/operations/run/task_cell.h"
#include "worker/operations/run/variables.h"
#include "worker/operations/run/visibility.h"
#include "worker/operations/task/changes.h"
#include "worker/operations/task/handle.h"
#include "worker/store/purge_plan.h"

struct run_plan {
    const struct language *language;
    const struct value *code; /* NULL for a saved program */
    const char *path;         /* as stored; NULL for a snippet */
    struct manifest before;
    struct start_folder start;
    struct visibility visibility;
    struct variables variables;
};

static int place_program(struct task *task, struct run_plan *plan, const char *given)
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

static int make_plan(struct task *task, struct run_plan *plan)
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
    if (start_folder_find(&plan->start, manifest, value_get_str(fields, "cwd"),
                          plan->code ? plan->path : NULL, &task->fault) < 0)
        return -1;
    if (!plan->language->command && !path && variables_plan(&plan->variables, task) < 0)
        return -1;
    plan->visibility.start_folder = plan->start.path;
    plan->visibility.limits = task->limits;
    plan->visibility.program = plan->path;
    plan->visibility.inputs = value_get(fields, "inputs");
    return visibility_choose(&plan->visibility, manifest, &task->fault);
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
    execution->timeout_ms = task->limits->timeout_ms;
    execution->memory_mb = task->limits->memory_mb;
    execution->interrupt = task->child->interrupt;
    execution->on_output =
        value_get_bool(task->job.fields, "stream", false) ? publish_output : NULL;
    execution->context = task;
}

static int write_program(struct cell *cell, const struct launch *launch, struct fault *fault)
{
    const struct value *code = launch->code;
    if (code && launch->path && cell_write_file(cell, launch->path, code->bytes, code->size) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot write \"%s\" in the cell", launch->path);
    if (code && launch->job_file &&
        cell_write_job_file(cell, launch->job_file, code->bytes, code->size) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot write the snippet into the cell");
    return 0;
}

static void announce_start(const struct task *task)
{
    struct value *event = event_new(task->arena, &task->job, "started");
    value_set_str(event, "worker", task->child->name);
    task_announce(task, event);
}

static int purge_uploads(struct task *task, const struct run_plan *plan)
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
    struct purge_survivors survivors = {0};
    if (paths->size && purge_plan(&task->draft, &request, &survivors, &task->fault) < 0)
        return -1;
    if (survivors.takes_variables || (paths->size && plan->variables.name))
        task_warn(task, "no variables were kept, of this run or of any context, because this pool "
                        "erases uploads after a run and they may have held their content");
    return 0;
}

/* Files beyond the number that may be announced are kept all the same. */
static void report_files(struct task *task, const struct run_plan *plan, struct value *omitted)
{
    const struct value *changes = changes_between(&plan->before, &task->draft.manifest);
    struct value *files = value_get(task->result, "files");
    int64_t room = task->limits->output_files;
    for (size_t i = 0; i < changes->size; i++) {
        struct value *change = value_at(changes, i);
        if (same(value_get_str(change, "change"), "deleted") ||
            same(value_get_str(change, "path"), plan->path) || room-- > 0)
            value_push(files, change);
        else
            value_push(omitted, changes_describe_unannounced(change));
    }
}

static void note_for_replay(struct task *task, const struct run_plan *plan)
{
    struct value *replay = task->replay = value_new(task->arena, VALUE_MAP);
    value_set_int(replay, "revision", task->conversation.state.revision);
    value_set_str(replay, "language", plan->language->name);
    value_set(replay, "visible", changes_list_paths(&plan->visibility.shown));
    value_set(replay, "limits", run_limits_for_replay(task));
    value_set_str(replay, "timezone", task->child->settings->timezone);
    if (plan->variables.stored)
        value_set_int(replay, "variables", plan->variables.stored->size);
    value_set(replay, "image", value_get(task->child->image, "id"));
}

/* Takes in what a program left that ran until it ended or reached a limit. */
static int collect(struct task *task, const struct run_plan *plan, struct cell *cell,
                   const struct execution *execution)
{
    struct value *omitted = value_get(task->result, "omitted");
    AUTO_TABLE struct table renamed = {0};
    if (harvest_changes(task, cell, plan->path, execution_filled_disk(execution), omitted,
                        &renamed) < 0 ||
        purge_uploads(task, plan) < 0 ||
        variables_collect(&plan->variables, task, cell, execution) < 0)
        return -1;
    /* One that was killed had no chance to clear up. */
    if (execution->ending == ENDING_EXITED)
        lost_files_warn(task, cell);
    if (execution->ending == ENDING_EXITED && execution->number != 0)
        missing_file_warn(task, plan->start.path, value_get_str(task->result, "stderr"));
    report_files(task, plan, omitted);
    return returned_attach(task, cell, &renamed);
}

static void free_plan(struct run_plan *plan)
{
    variables_free(&plan->variables);
}

int handle_run(struct task *task)
{
    __attribute__((cleanup(free_plan))) struct run_plan plan = {0};
    AUTO_EXECUTION struct execution execution = {0};
    run_limits_grant(task);
    if (make_plan(task, &plan) < 0)
        return -1;
    struct launch launch = {plan.language, plan.path, plan.code, &plan.visibility.shown,
                            plan.start.absolute};
    launch.options = arena_printf(task->arena, "%s%s", variables_option(&plan.variables, task),
                                  displayed_option(task));
    launch.least = variables_template(&plan.variables, plan.code);
    launch_decide(&launch, task, &execution);
    describe_execution(task, &execution);
    struct cell *cell = task_cell_take(task, launch.template_id, launch.shown);
    if (!cell || write_program(cell, &launch, &task->fault) < 0 ||
        variables_give(&plan.variables, cell, &task->fault) < 0)
        return -1;
    note_for_replay(task, &plan);
    if (!value_set(task->replay, "skills", task_cell_give_skills(task, cell)))
        return -1;
    announce_start(task);
    if (task_cell_run(task, cell, &execution) < 0)
        return -1;

    task_allow_for(task, execution.disk.bytes, execution.disk.files);
    task_pass_cancellations(task);
    launch_translate(&launch, &execution);
    run_result_report(task, &launch, &execution, cell);
    if (displayed_report(task, !plan.language->command, cell) < 0)
        return -1;
    value_set_new(task->result, "files", VALUE_LIST);
    value_set_new(task->result, "omitted", VALUE_LIST);
    visibility_report(&plan.visibility, task);
    if (execution.ending == ENDING_INTERRUPTED) {
        task_cancel(task);
        return 0;
    }
    int verdict = collect(task, &plan, cell, &execution);
    /* A lost write is also the true cause of a file that could not be read. */
    return cell_check_writes(cell, &task->fault) < 0 ? -1 : verdict;
}
