#include "worker/operations/run/task_cell.h"

#include "worker/operations/task/mounted_skills.h"

static void let_go(void *cell)
{
    cell_let_go(cell);
}

static void drop(void *cell)
{
    cell_drop(cell);
}

static int give_files(struct task *task, struct cell *cell, const struct manifest *shown)
{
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
        .source_dir = task->conversation.data,
        .scratch_dir = task->conversation.dir,
        .scratch_path = "tmp",
    };
    return cell_give_files(cell, &files, &task->fault);
}

struct cell *task_cell_take(struct task *task, enum template_id id, const struct manifest *shown)
{
    int index = id == TEMPLATE_NONE ? CELL_PLAIN : (int)id;
    struct cell *cell =
        cell_take(task->child->pool, task->arena, index, task->limits, &task->fault);
    if (!cell)
        return NULL;
    task->holding = (struct holding){let_go, drop, cell};
    return give_files(task, cell, shown) < 0 ? NULL : cell;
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
