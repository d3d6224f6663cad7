#include "worker/operations/run/run_result.h"

#include <inttypes.h>
#include <string.h>

#include "common/protocol/event.h"
#include "worker/operations/run/memory_advice.h"
#include "worker/operations/run/run_limits.h"

/* A warm interpreter runs the program itself, and any other cell has a launcher for it. */
static bool is_interpreted(const struct launch *launch)
{
    return !launch->language->command || launch->stands_in;
}

/* The program may have taken the error for something else, or swallowed it. */
static void warn_of_full_disk(struct task *task, const struct execution *execution)
{
    const char *limit = execution->disk.ran_out_of_bytes
                            ? arena_printf(task->arena, "the %" PRId64 " MB (limits.disk_mb)",
                                           task->limits->disk_mb)
                            : "the number of files (twice limits.workspace_files, and 100000 more)";
    task_warn(task,
              "the run reached %s that it may write to the workspace and /tmp together, and writes "
              "beyond that fail with \"No space left on device\"; its new files may be cut short, "
              "and no stored file was replaced or deleted; write less, or delete temporary files "
              "sooner",
              limit);
}

static void report_exit(struct task *task, const struct launch *launch,
                        const struct execution *execution, const struct cell *cell)
{
    if (execution->number == 0) {
        value_set_int(task->result, "exit_code", 0);
        return;
    }
    AUTO_CLOSE int marker = cell_open_job_file(cell, "compile_error");
    if (marker < 0 || is_interpreted(launch))
        value_set_int(task->result, "exit_code", execution->number);
    if (marker >= 0)
        event_set_error(task->result, "compile_error", "the program did not compile; see stderr");
    else
        event_set_error(task->result, "nonzero_exit",
                        arena_printf(task->arena, "the program exited with code %d%s; see stderr",
                                     execution->number,
                                     execution->disk.ran_out_of_bytes
                                         ? " after it filled its disk (limits.disk_mb)"
                                         : ""));
}

static void report_ending(struct task *task, const struct launch *launch,
                          const struct execution *execution, const struct cell *cell)
{
    struct arena *arena = task->arena;
    value_set_new(task->result, "exit_code", VALUE_NIL);
    value_set_new(task->result, "signal", VALUE_NIL);
    if (execution->ending == ENDING_EXITED) {
        report_exit(task, launch, execution, cell);
    } else if (execution->ending == ENDING_SIGNALLED) {
        value_set_int(task->result, "signal", execution->number);
        event_set_error(task->result, "signal",
                        arena_printf(arena, "the program was ended by signal %d (%s)",
                                     execution->number, strsignal(execution->number)));
    } else if (execution->ending == ENDING_TIMED_OUT) {
        const char *offer = run_limits_offer(arena, "timeout_ms", execution->timeout_ms,
                                             task->limits->max_timeout_ms);
        event_set_error(task->result, "timeout",
                        arena_printf(arena,
                                     "the program was stopped at the time limit of %" PRId64
                                     " ms; do less in one run, and keep progress in files%s",
                                     execution->timeout_ms, offer));
    } else if (execution->ending == ENDING_OUT_OF_MEMORY) {
        bool has_disk = execution->disk.is_on_disk;
        const char *offer =
            run_limits_offer(arena, "memory_mb", execution->memory_mb, task->limits->max_memory_mb);
        event_set_error(task->result, "out_of_memory",
                        arena_printf(arena,
                                     "the program was stopped at the memory limit of %" PRId64
                                     " MB (limits.memory_mb)%s; %s%s",
                                     execution->memory_mb,
                                     has_disk ? "" : ", which counts the files it writes",
                                     memory_advice_for(task, launch, has_disk), offer));
    }
}

/* Returns NULL if the program made no such file. */
static struct value *fetch_text(struct task *task, const struct cell *cell, const char *name)
{
    AUTO_CLOSE int file = cell_open_job_file(cell, name);
    if (file < 0)
        return NULL;
    struct capture text = {.limit = (size_t)task->limits->output_chars};
    capture_add_file(&text, file);
    struct value *fetched = capture_text(task->arena, &text);
    capture_free(&text);
    return fetched;
}

static void report_exception(struct task *task, const struct cell *cell)
{
    static const char *const parts[] = {"name", "message", "traceback"};
    struct value *exception = value_new(task->arena, VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!value_set(exception, parts[i],
                       fetch_text(task, cell, arena_printf(task->arena, "exception.%s", parts[i]))))
            return;
    value_set(task->result, "exception", exception);
}

static void report_value(struct task *task, const struct launch *launch, const struct cell *cell)
{
    value_set_new(task->result, "value", VALUE_NIL);
    if (is_interpreted(launch))
        value_set(task->result, "value", fetch_text(task, cell, "value"));
}

void run_result_report(struct task *task, const struct launch *launch,
                       const struct execution *execution, const struct cell *cell)
{
    struct value *result = task->result;
    report_ending(task, launch, execution, cell);
    if (execution_filled_disk(execution))
        warn_of_full_disk(task, execution);
    value_set(result, "stdout", capture_text(task->arena, &execution->output[0]));
    value_set(result, "stderr", capture_text(task->arena, &execution->output[1]));
    value_set_bool(result, "stdout_truncated", capture_is_cut(&execution->output[0]));
    value_set_bool(result, "stderr_truncated", capture_is_cut(&execution->output[1]));
    report_value(task, launch, cell);
    if (!launch->language->command && same(value_get_str(result, "status"), "error"))
        report_exception(task, cell);
    struct value *usage = value_set_new(result, "usage", VALUE_MAP);
    value_set_int(usage, "queue_ms", task->assignment->queue_ms);
    value_set_int(usage, "run_ms", execution->run_us / 1000);
    value_set_int(usage, "cpu_ms", execution->cpu_us / 1000);
    value_set_int(usage, "peak_memory_bytes", execution->peak_bytes);
}
