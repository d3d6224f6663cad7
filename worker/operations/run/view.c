/*
 * The `view` operation. Decoders are not to be trusted with a stranger's file, so
 * runtimes/tools/view.py renders it in a cell, and all that comes back is checked.
 */
#include <inttypes.h>
#include <string.h>

#include "common/base/io.h"
#include "common/base/text.h"
#include "common/protocol/cell_paths.h"
#include "worker/operations/run/task_cell.h"
#include "worker/operations/task/handle.h"

/* The file's own name could make it a module that the tool imports. */
#define SHOWN_AS "input"

enum { MAX_SIDE = 2000, MAX_PICTURE_BYTES = 8 << 20, MAX_CAUSE_BYTES = 600, MAX_NUMBER_BYTES = 9 };
enum { SIGNATURE_BYTES = 4 };

static const struct {
    const char *signature, *mime;
} formats[] = {{"\x89PNG\r\n\x1a\n", "image/png"}, {"\xff\xd8\xff", "image/jpeg"}};

static int refuse(struct task *task, const struct file *file, const char *cause)
{
    return FAULT(&task->fault, "not_viewable", "cannot view \"%s\": %s", file->path, cause);
}

/* Only a guess at what the tool will find, because a cell of either kind can show any file. */
static int choose_kind(struct task *task, const struct file *file, enum template_id *kind)
{
    static const char *const office_signatures[] = {"PK\x03\x04", "\xd0\xcf\x11\xe0", "{\\rt"};
    const char *head = conversation_read_file(&task->conversation, file, 0,
                                              min_of(file->size, SIGNATURE_BYTES), &task->fault);
    if (!head)
        return -1;
    *kind = TEMPLATE_DOCUMENTS;
    for (size_t i = 0; i < COUNT_OF(office_signatures); i++)
        if (same(head, office_signatures[i]))
            *kind = TEMPLATE_OFFICE;
    return 0;
}

static struct cell *run_tool(struct task *task, enum template_id kind, const struct file *file,
                             int64_t page, struct execution *execution)
{
    struct file *input = arena_alloc(task->arena, sizeof *input);
    *input = *file;
    input->path = SHOWN_AS;
    struct manifest shown;
    manifest_init(&shown, task->arena);
    manifest_put(&shown, input);
    const char *tool = CELL_ASSETS "/tools/view.py";
    const char *number = arena_printf(task->arena, "%" PRId64, page);
    const char *side = arena_printf(task->arena, "%d", MAX_SIDE);
    const char *dot = strrchr(file->path, '.');
    const char *words[] = {"file", tool, SHOWN_AS, number, side, dot ? dot + 1 : ""};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        execution_add_word(execution, words[i]);
    execution->timeout_ms = max_of(task->limits->timeout_ms - task->run_us / 1000, 1);
    execution->memory_mb = task->limits->memory_mb;
    execution->interrupt = task->child->interrupt;
    struct cell *cell = task_cell_take(task, kind, &shown);
    return !cell || task_cell_run(task, cell, execution) < 0 ? NULL : cell;
}

static bool has_rehearsed(const struct cell *cell)
{
    AUTO_CLOSE int fd = cell_open_job_file(cell, "rehearsed");
    return fd >= 0;
}

static struct cell *render(struct task *task, const struct file *file, int64_t page,
                           struct execution *execution)
{
    enum template_id kind;
    if (choose_kind(task, file, &kind) < 0)
        return NULL;
    struct cell *cell = run_tool(task, kind, file, page, execution);
    if (!cell || execution->ending != ENDING_OUT_OF_MEMORY || !has_rehearsed(cell))
        return cell;
    /* What a parked viewer has loaded for other formats may have been the memory that it lacked. */
    task_cell_drop(task);
    execution_free(execution);
    *execution = (struct execution){0};
    return run_tool(task, TEMPLATE_DOCUMENTS, file, page, execution);
}

static bool fetch(const struct cell *cell, const char *name, struct buffer *out, size_t limit)
{
    AUTO_CLOSE int fd = cell_open_job_file(cell, name);
    return fd >= 0 && io_read_all(fd, out, limit) == 0 && out->size;
}

/* Returns 0 unless the file holds a number from 1 to `most`. */
static int64_t fetch_number(const struct cell *cell, const char *name, int64_t most)
{
    AUTO_BUFFER struct buffer text = {0};
    int64_t number;
    bool read = fetch(cell, name, &text, MAX_NUMBER_BYTES) && parse_int(text.data, &number);
    return read && number >= 1 && number <= most ? number : 0;
}

/* Returns NULL if the tool ran to its end and had no complaint. */
static const char *find_cause(struct task *task, const struct execution *execution,
                              const struct cell *cell)
{
    if (execution->ending == ENDING_TIMED_OUT)
        return arena_printf(
            task->arena, "rendering it passed the time limit of %" PRId64 " ms (limits.timeout_ms)",
            task->limits->timeout_ms);
    if (execution->ending == ENDING_OUT_OF_MEMORY)
        return arena_printf(task->arena,
                            "it is too large to render within the memory limit of %" PRId64
                            " MB (limits.memory_mb)",
                            execution->memory_mb);
    AUTO_BUFFER struct buffer cause = {0};
    AUTO_BUFFER struct buffer inert = {0};
    if (fetch(cell, "cause", &cause, MAX_CAUSE_BYTES)) {
        text_escape(&inert, cause.data, cause.size, "");
        return arena_copy(task->arena, inert.data,
                          text_prefix(inert.data, inert.size, MAX_CAUSE_BYTES));
    }
    bool clean = execution->ending == ENDING_EXITED && execution->number == 0;
    return clean ? NULL : "the renderer crashed on it, so it is probably corrupt";
}

static const char *mime_of(const struct buffer *picture)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (starts_with(picture->data, formats[i].signature))
            return formats[i].mime;
    return NULL;
}

static int report_picture(struct task *task, const struct file *file, const struct cell *cell,
                          int64_t pages)
{
    AUTO_BUFFER struct buffer picture = {0};
    int64_t width = fetch_number(cell, "width", MAX_SIDE);
    int64_t height = fetch_number(cell, "height", MAX_SIDE);
    const char *mime =
        fetch(cell, "picture", &picture, MAX_PICTURE_BYTES) ? mime_of(&picture) : NULL;
    if (!mime || !width || !height || !pages)
        return refuse(task, file, "the renderer made no valid picture of it");
    const char *data = arena_copy(task->arena, picture.data, picture.size);
    value_set(task->result, "data", value_new_bin(task->arena, data, picture.size));
    value_set_str(task->result, "mime", mime);
    value_set_int(task->result, "width", width);
    value_set_int(task->result, "height", height);
    value_set_int(task->result, "pages", pages);
    return 0;
}

int handle_view(struct task *task)
{
    const struct value *fields = task->job.fields;
    const struct file *file =
        manifest_find(&task->conversation.manifest, value_get_str(fields, "path"), &task->fault);
    if (!file)
        return -1;
    if (!file->size)
        return refuse(task, file, "it is empty");
    AUTO_EXECUTION struct execution execution = {0};
    int64_t page = value_get_int(fields, "page", 1);
    const struct cell *cell = render(task, file, page, &execution);
    if (!cell)
        return -1;
    if (execution.ending == ENDING_INTERRUPTED) {
        task_cancel(task);
        return 0;
    }
    if (cell_check_writes(cell, &task->fault) < 0)
        return -1;
    const char *cause = find_cause(task, &execution, cell);
    if (cause)
        return refuse(task, file, cause);
    int64_t pages = fetch_number(cell, "pages", INT32_MAX);
    if (pages && page > pages)
        return FAULT(&task->fault, "not_found",
                     "\"%s\" has %" PRId64 " page%s, so there is no page %" PRId64, file->path,
                     pages, pages == 1 ? "" : "s", page);
    return report_picture(task, file, cell, pages);
}
