/* The operations on whole files: `write`, `download` and `list`. */
#include <inttypes.h>

#include "worker/operations/task/changes.h"
#include "worker/operations/task/drafted_files.h"
#include "worker/operations/task/handle.h"

int handle_write(struct task *task)
{
    const struct value *text = value_get(task->job.fields, "text");
    if (text->size > (size_t)(task->limits->write_mb * MB))
        return FAULT(&task->fault, "too_large",
                     "text is %zu bytes, over the limit of %" PRId64
                     " MB (limits.write_mb); upload it, or have a program write it",
                     text->size, task->limits->write_mb);
    const char *path = value_get_str(task->job.fields, "path");
    if (drafted_files_put(task, path, text->bytes, text->size, false) < 0)
        return -1;
    drafted_files_report(task);
    return 0;
}

int handle_download(struct task *task)
{
    const struct value *fields = task->job.fields;
    const struct manifest *manifest = task_manifest(task);
    const struct file *file =
        manifest ? manifest_find(manifest, value_get_str(fields, "path"), &task->fault) : NULL;
    if (!file)
        return -1;
    int64_t offset = min_of(value_get_int(fields, "offset", 0), file->size);
    int64_t length = min_of(value_get_int(fields, "length", INT64_MAX), file->size - offset);
    if (length > task->limits->job_mb * MB)
        return FAULT(&task->fault, "too_large",
                     "\"%s\" is %" PRId64 " bytes and one reply holds %" PRId64
                     " MB (limits.job_mb); download it in parts, with offset and length",
                     file->path, file->size, task->limits->job_mb);
    const char *data =
        conversation_read_file(&task->conversation, file, offset, length, &task->fault);
    if (!data)
        return -1;
    value_set(task->result, "data", value_new_bin(task->arena, data, (size_t)length));
    value_set_str(task->result, "mime", file->mime);
    value_set_int(task->result, "size", file->size);
    value_set_str(task->result, "sha256", file->sha256);
    return 0;
}

int handle_list(struct task *task)
{
    const struct manifest *manifest = task_manifest(task);
    if (!manifest)
        return -1;
    struct value *files = value_set_new(task->result, "files", VALUE_LIST);
    struct value *folders = value_set_new(task->result, "folders", VALUE_LIST);
    for (size_t i = 0; i < manifest->count; i++) {
        const struct file *file = manifest->files[i];
        if (file->folder)
            value_push_str(folders, file->path);
        else
            value_set_int(value_push(files, changes_describe(task->arena, file)), "modified_ms",
                          max_of(file->modified_ns / 1000000, 0));
    }
    task_describe_settings(task->result, &task->conversation.state);
    return 0;
}
