#include "worker/operations/run/returned.h"

#include "common/base/io.h"

/* Leaves room for the other fields of a job that sends the bytes back. */
enum { MARGIN_BYTES = 64 * 1024 };

int returned_attach(struct task *task, const struct cell *cell, const struct table *renamed)
{
    if (!value_get_bool(task->job.fields, "return_files", false))
        return 0;
    const struct value *files = value_get(task->result, "files");
    int64_t room = task->limits->job_mb * MB - MARGIN_BYTES;
    for (size_t i = 0; i < value_count(files); i++) {
        struct value *entry = value_at(files, i);
        const char *path = value_get_str(entry, "path");
        int64_t size = value_get_int(entry, "size", -1);
        if (size < 0 || size > room)
            continue;
        AUTO_BUFFER struct buffer bytes = {0};
        const char *source = table_get(renamed, path);
        AUTO_CLOSE int fd = cell_open_file(cell, source ? source : path);
        if (fd < 0 || io_read_all(fd, &bytes, (size_t)size) < 0)
            return FAULT_ERRNO(&task->fault, "sandbox", CELL_UNREADABLE_FORMAT, path);
        const char *lasting = arena_copy(task->arena, buffer_text(&bytes), bytes.size);
        value_set(entry, "data", value_new_bin(task->arena, lasting, bytes.size));
        room -= size;
    }
    return 0;
}
