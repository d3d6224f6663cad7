#include "worker/operations/run/launch.h"

#include <signal.h>
#include <string.h>

#include "common/protocol/cell_paths.h"
#include "common/protocol/path.h"
#include "worker/runtimes/python_shortcut.h"

#define SHORTCUT_SOURCE "snippet.py"
#define COLD_PYTHON CELL_ASSETS "/python/cold.py"

enum { SHELL_SIGNAL_BASE = 128, MOST_SCANNED_MODULES = 32 };

static enum template_id consider(enum template_id id, struct task *task, const struct file *file)
{
    int64_t size = min_of(file->size, TEMPLATES_SCANNED_BYTES);
    const char *source = conversation_read_file(&task->conversation, file, 0, size, &task->fault);
    return source ? templates_choose(id, source, (size_t)size) : id;
}

/*
 * The program may import the Python files that it sees, so the first of them count too, beginning
 * with those that are in no folder. A library that is missed here is only slower to import.
 */
static enum template_id choose_template(const struct launch *launch, struct task *task)
{
    const struct value *code = launch->code;
    const struct manifest *shown = launch->shown;
    const struct file *program = launch->path ? manifest_get(shown, launch->path) : NULL;
    enum template_id id = launch->least;
    if (code)
        id = templates_choose(id, code->bytes, code->size);
    else if (program)
        id = consider(id, task, program);
    int left = MOST_SCANNED_MODULES;
    for (int nested = 0; nested <= 1; nested++) {
        for (size_t i = 0; i < shown->count && left && id + 1 < TEMPLATE_COUNT; i++) {
            const struct file *file = shown->files[i];
            if (file->folder || file == program || (strchr(file->path, '/') != NULL) != nested ||
                !same(path_extension(file->path), "py"))
                continue;
            id = consider(id, task, file);
            left--;
        }
    }
    return id;
}

static void add_words(struct execution *execution, const char *first, const char *program,
                      const struct value *rest)
{
    execution_add_word(execution, first);
    execution_add_word(execution, program);
    for (size_t i = 0; i < value_count(rest); i++)
        execution_add_word(execution, value_str(value_at(rest, i)));
}

static const char *locate(struct arena *arena, const char *path, const char *job_file)
{
    return path ? arena_printf(arena, PATH_WORKSPACE "/%s", path)
                : arena_printf(arena, CELL_JOB_FOLDER "/%s", job_file);
}

static bool stand_in(struct launch *launch, struct task *task, struct execution *execution)
{
    struct python_shortcut shortcut;
    if (launch->path || !same(launch->language->name, "shell") ||
        !python_shortcut_recognise(&shortcut, task->arena, launch->code))
        return false;
    const struct file *script =
        shortcut.script ? manifest_get(launch->shown, shortcut.script) : NULL;
    if (shortcut.script && (!script || script->folder))
        return false;
    launch->code = shortcut.source;
    launch->job_file = shortcut.source ? SHORTCUT_SOURCE : NULL;
    if (shortcut.reads_source)
        execution->input = NULL;
    add_words(execution, shortcut.changes_folder ? "cd and command" : "command",
              locate(task->arena, shortcut.script, SHORTCUT_SOURCE), shortcut.words);
    return true;
}

/* Returns whether one of them would come too late for a warm interpreter. */
static bool add_variables(const struct launch *launch, struct task *task,
                          struct execution *execution)
{
    const struct value *env = value_get(task->job.fields, "env");
    bool too_late = false;
    for (size_t i = 0; i < value_count(env); i++) {
        execution_add_variable(execution, value_key_at(env, i), value_str(value_at(env, i)));
        too_late |= templates_have_read(value_key_at(env, i));
    }
    if (launch->folder)
        execution_add_variable(execution, "PWD", launch->folder);
    return too_late;
}

void launch_decide(struct launch *launch, struct task *task, struct execution *execution)
{
    const char *command = launch->language->command, *kind = launch->path ? "file" : "snippet";
    bool is_cold = add_variables(launch, task, execution) || command;
    execution->input = value_get(task->job.fields, "stdin");
    launch->job_file = launch->path ? NULL : launch->language->snippet;
    /* Variables and the folder can change what a command line means to bash. */
    launch->stands_in = !execution->words.size && stand_in(launch, task, execution);
    if (*launch->options)
        kind = arena_printf(task->arena, "%s%s", kind, launch->options);
    if (is_cold && !command) {
        execution_add_word(execution, "/usr/bin/python3");
        execution_add_word(execution, COLD_PYTHON);
    }
    if (!launch->stands_in)
        add_words(execution, command ? command : kind,
                  locate(task->arena, launch->path, launch->job_file),
                  value_get(task->job.fields, "args"));
    launch->template_id = is_cold && !launch->stands_in
                              ? templates_for_command(command, value_get(task->job.fields, "env"))
                              : choose_template(launch, task);
}

void launch_translate(const struct launch *launch, struct execution *execution)
{
    int number = execution->number;
    if (!launch->stands_in || execution->ending != ENDING_SIGNALLED)
        return;
    if (number != SIGINT && number != SIGPIPE) {
        AUTO_FREE char *report = must_format("%s\n", strsignal(number));
        capture_add(&execution->output[1], report, strlen(report));
    }
    execution->ending = ENDING_EXITED;
    execution->number = SHELL_SIGNAL_BASE + number;
}
