#include "worker/operations/run/task_cell.h"

#include "worker/operations/task/mounted_skills.h"
#include "worker/store/hold.h"

struct taken_cell {
    struct task *task;
    struct cell *cell;
    struct hold hold;
};

static void let_go(void *context)
{
    const struct taken_cell *taken = context;
    cell_let_go(taken->cell);
    if (hold_is_broken(&taken->hold, &taken->task->conversation) > 0)
        task_warn(taken->task, "files of the conversation were erased during this run, so it may "
                               "have failed to read some");
}

static void drop(void *context)
{
    struct taken_cell *taken = context;
    cell_drop(taken->cell);
    hold_release(&taken->hold, &taken->task->conversation);
}

static int give_files(struct taken_cell *taken, const struct manifest *shown)
{
    struct task *task = taken->task;
    const struct conversation *conversation = &task->conversation;
    struct cell_file *list = arena_alloc(task->arena, shown->count * sizeof *list);
    for (size_t i = 0; i < shown->count; i++) {
        const struct file *file = shown->files[i];
        list[i] = (struct cell_file){
            .path = file->path,
            .folder = file->folder,
            .executable = file->executable,
            .size = file->size,
            .modified_ns = file->modified_ns,
            .source = file->blob,
        };
    }
    struct cell_files files = {
        .list = list,
        .count = shown->count,
        .series = arena_printf(task->arena, "%s %s", task->job.op->name, conversation->life),
        .source_dir = conversation->data,
    };
    int64_t revision = value_get_int(task->job.fields, "revision", conversation->state.revision);
    if (!job_takes_turn(&task->job) && !cell_would_copy(&files) &&
        hold_begin(&taken->hold, conversation, revision, &task->fault) < 0)
        return -1;
    files.spare_dir = taken->hold.dir;
    return cell_give_files(taken->cell, &files, &task->fault);
}

struct cell *task_cell_take(struct task *task, enum template_id id, const struct manifest *shown)
{
    struct cell *cell =
        cell_take(task->child->pool, task->arena, (int)id, task->limits, &task->fault);
    if (!cell)
        return NULL;
    struct taken_cell *taken = arena_alloc(task->arena, sizeof *taken);
    *taken = (struct taken_cell){task, cell, HOLD_NONE};
    task->holding = (struct holding){let_go, drop, taken};
    return give_files(taken, shown) < 0 ? NULL : cell;
}

void task_cell_drop(struct task *task)
{
    drop(task->holding.context);
    task->holding = (struct holding){0};
}

static int give_skill_file(void *cell, const char *path, const void *data, size_t size,
                           bool executable)
{
    return cell_write_skill_file(cell, path, data, size, executable);
}

struct value *task_cell_give_skills(struct task *task, struct cell *cell)
{
    return mounted_skills_provide(task, give_skill_file, cell);
}

int task_cell_run(struct task *task, struct cell *cell, struct execution *execution)
{
    int verdict = cell_run(cell, execution, &task->fault);
    task->run_us += execution->run_us;
    task->cpu_us += execution->cpu_us;
    return verdict;
}
