#include "worker/operations/run/launch.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "common/protocol/cell_paths.h"
#include "common/protocol/path.h"
#include "worker/operations/run/sources.h"
#include "worker/runtimes/python_shortcut.h"

#define COLD_PYTHON CELL_ASSETS "/python/cold.py"

enum {
    SHELL_SIGNAL_BASE = 128,
    /* A shell's warm Python costs a process, another for each program, and some memory. */
    WARM_SHELL_LEAST_MB = 64,
    WARM_SHELL_LEAST_PROCESSES = 32,
    PROCESSES_FOR_EACH_FORK = 8,
};

static void add_words(struct execution *execution, const struct value *words)
{
    for (size_t i = 0; i < value_count(words); i++)
        execution_add_word(execution, value_str(value_at(words, i)));
}

static const char *locate(struct arena *arena, const char *path, const char *job_file)
{
    return path ? arena_printf(arena, PATH_WORKSPACE "/%s", path)
                : arena_printf(arena, CELL_JOB_FOLDER "/%s", job_file);
}

static bool stand_in(struct launch *launch, struct task *task, struct execution *execution)
{
    struct python_shortcut shortcut;
    if (launch->path || !python_shortcut_recognise(&shortcut, task->arena, launch->code))
        return false;
    launch->job_file = NULL;
    if (shortcut.input)
        execution->input = shortcut.input;
    /* As bash would have set them. */
    execution_add_variable(execution, "PWD", PATH_WORKSPACE);
    if (shortcut.changes_folder)
        execution_add_variable(execution, "OLDPWD", PATH_WORKSPACE);
    execution_add_variable(execution, "SHLVL", "1");
    execution_add_variable(
        execution, "_",
        arena_printf(task->arena, "/usr/bin/%s", value_str(value_at(shortcut.words, 0))));
    execution_add_word(execution, "command");
    add_words(execution, shortcut.words);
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

static void add_program(const struct launch *launch, struct task *task, struct execution *execution,
                        const char *first)
{
    execution_add_word(execution, first);
    execution_add_word(execution, locate(task->arena, launch->path, launch->job_file));
    add_words(execution, value_get(task->job.fields, "args"));
}

static void start_python(struct launch *launch, struct task *task, struct execution *execution,
                         bool is_cold)
{
    if (is_cold) {
        execution_add_word(execution, "/usr/bin/python3");
        execution_add_word(execution, COLD_PYTHON);
    } else {
        struct sources sources =
            sources_of_program(task, launch->shown, launch->path, launch->code);
        launch->template_id = sources_choose_template(&sources, launch->least);
    }
    const char *kind = launch->path ? "file" : "snippet";
    add_program(launch, task, execution, arena_printf(task->arena, "%s%s", kind, launch->options));
}

static void start_shell(struct launch *launch, struct task *task, struct execution *execution,
                        bool is_cold)
{
    const struct limits *limits = task->limits;
    struct sources sources = sources_of_program(task, launch->shown, launch->path, launch->code);
    bool has_python = sources_start_python(&sources, launch->folder);
    /* Variables and the folder can change what a command line means to bash. */
    launch->stands_in = !execution->words.size && stand_in(launch, task, execution);
    if (launch->stands_in) {
        launch->template_id = sources_choose_template(&sources, launch->least);
        return;
    }
    if (has_python && !is_cold && limits->memory_mb >= WARM_SHELL_LEAST_MB &&
        limits->processes >= WARM_SHELL_LEAST_PROCESSES) {
        launch->template_id = sources_choose_template(&sources, launch->least);
        execution_add_word(execution, arena_printf(task->arena, "shell,forks:%" PRId64,
                                                   limits->processes / PROCESSES_FOR_EACH_FORK));
    }
    add_program(launch, task, execution, launch->language->command);
}

void launch_decide(struct launch *launch, struct task *task, struct execution *execution)
{
    const char *command = launch->language->command;
    bool too_late = add_variables(launch, task, execution);
    execution->input = value_get(task->job.fields, "stdin");
    launch->job_file = launch->path ? NULL : launch->language->snippet;
    launch->template_id = templates_for_command(command, value_get(task->job.fields, "env"));
    if (!command)
        start_python(launch, task, execution, too_late);
    else if (same(launch->language->name, "shell"))
        start_shell(launch, task, execution, too_late);
    else
        add_program(launch, task, execution, command);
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
