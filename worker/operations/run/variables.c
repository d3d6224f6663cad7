#include "worker/operations/run/variables.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/io.h"
#include "worker/operations/run/notes.h"

/* The program removes the first once it has loaded it, and renames the second to the third. */
#define GIVEN_FILE "context.given"
#define UNFINISHED_FILE "context.part"
#define SAVED_FILE "context.saved"
#define NOTES_FILE "context.notes"

/* The bytes begin with the names of the libraries that the variables need. */
enum { HEADER_BYTES = 1024 };

/* They pass through the cell's memory, beside the objects that they stand for. */
static int64_t most_in_memory(const struct task *task)
{
    return task->limits->memory_mb * MB / 2;
}

static int64_t room_for(const struct variables *variables, const struct task *task)
{
    return min_of(min_of(task->limits->context_mb * MB, most_in_memory(task)),
                  draft_room_for_context(&task->draft, variables->name));
}

/* A run out of turn can meet a pruning or a purge. So can any, after an older release's purge. */
static int miss(struct variables *variables, struct task *task)
{
    if (task->draft.dry)
        return FAULT(&task->fault, "not_found",
                     "the variables of the context \"%s\" have been pruned or purged",
                     variables->name);
    task_warn(task, "the variables of the context \"%s\" are gone from the store, so it was empty",
              variables->name);
    manifest_set_context(&task->draft.manifest, variables->name, NULL);
    variables->stored = NULL;
    return 0;
}

int variables_plan(struct variables *variables, struct task *task)
{
    const struct manifest *manifest = &task->draft.manifest;
    const char *name = variables->name = value_get_str(task->job.fields, "context");
    const struct file *stored = variables->stored =
        name ? manifest_get_context(manifest, name) : NULL;
    if (name && !stored && !task->draft.dry &&
        (int64_t)manifest->context_count >= task->limits->contexts)
        return FAULT(&task->fault, "quota_exceeded",
                     "the conversation may hold %" PRId64
                     " contexts (limits.contexts); forget one, or use one that it has",
                     task->limits->contexts);
    if (!stored)
        return 0;
    if (stored->size > most_in_memory(task))
        return FAULT(&task->fault, "too_large",
                     "the variables of the context \"%s\" are %" PRId64
                     " bytes, over half of the run's %" PRId64
                     " MB (limits.memory_mb); ask for more memory, or forget the context",
                     name, stored->size, task->limits->memory_mb);
    task_allow_for(task, stored->size, 0);
    variables->bytes =
        io_read_range(&variables->arena, task->conversation.data, stored->blob, 0, stored->size);
    if (variables->bytes)
        return 0;
    return errno == ENOENT ? miss(variables, task)
                           : FAULT_ERRNO(&task->fault, "storage",
                                         "cannot read the variables of the context \"%s\"", name);
}

void variables_free(struct variables *variables)
{
    arena_free(&variables->arena);
    variables->arena = (struct arena){0};
    variables->bytes = NULL;
}

const char *variables_option(const struct variables *variables, const struct task *task)
{
    if (!variables->name)
        return "";
    return task->draft.dry
               ? ",context:"
               : arena_printf(task->arena, ",context:%" PRId64, room_for(variables, task));
}

/* The bare template has not loaded the pickler, which takes longer than a heavier fork does. */
enum template_id variables_template(const struct variables *variables, const struct value *code)
{
    if (!variables->name)
        return TEMPLATE_BARE;
    enum template_id id = templates_choose(TEMPLATE_BARE, code->bytes, code->size);
    if (variables->bytes)
        id = templates_choose(id, variables->bytes,
                              (size_t)min_of(variables->stored->size, HEADER_BYTES));
    return id == TEMPLATE_BARE ? TEMPLATE_DATA : id;
}

int variables_give(struct variables *variables, struct cell *cell, struct fault *fault)
{
    if (!variables->bytes)
        return 0;
    if (cell_write_job_file(cell, GIVEN_FILE, variables->bytes, (size_t)variables->stored->size))
        return FAULT_ERRNO(fault, "sandbox", "cannot write the variables into the cell");
    variables_free(variables);
    return 0;
}

static bool has_file(const struct cell *cell, const char *name)
{
    AUTO_CLOSE int fd = cell_open_job_file(cell, name);
    return fd >= 0;
}

static void warn_unsaved(struct task *task, const struct cell *cell)
{
    if (has_file(cell, "compile_error"))
        return;
    const char *when =
        has_file(cell, GIVEN_FILE)
            ? "before its variables were loaded (if that recurs, allow it more time or memory, "
              "or forget the context)"
        : has_file(cell, UNFINISHED_FILE)
            ? "while its variables were being saved (delete large ones with del)"
            : "before its variables could be saved";
    task_warn(task, "the run ended %s, so they are as they were before it", when);
}

int variables_collect(const struct variables *variables, struct task *task, const struct cell *cell,
                      const struct execution *execution)
{
    struct draft *draft = &task->draft;
    if (!variables->name || draft->chores.purge)
        return 0;
    if (draft->dry)
        return notes_warn(task, cell, NOTES_FILE);
    AUTO_CLOSE int fd =
        execution->ending == ENDING_EXITED ? cell_open_job_file(cell, SAVED_FILE) : -1;
    struct stat status;
    if (fd < 0) {
        warn_unsaved(task, cell);
        return 0;
    }
    if (fstat(fd, &status) < 0)
        return FAULT_ERRNO(&task->fault, "sandbox", CELL_UNREADABLE_FORMAT, SAVED_FILE);
    if (status.st_size > room_for(variables, task)) {
        task_warn(task, "there is no room for the variables beside the run's files "
                        "(limits.workspace_mb), so they are as they were before it");
        return 0;
    }
    if (notes_warn(task, cell, NOTES_FILE) < 0)
        return -1;
    if (!status.st_size) {
        manifest_set_context(&draft->manifest, variables->name, NULL);
        return 0;
    }
    task_allow_for(task, status.st_size, 0);
    return draft_put_context(draft, variables->name,
                             &(struct source){.fd = fd, .size = status.st_size}, &task->fault);
}
