#include "worker/operations/uploads.h"

#include <inttypes.h>

#include "common/base/log.h"
#include "worker/operations/task/drafted_files.h"
#include "worker/operations/task/handle.h"
#include "worker/store/staging/staged.h"

#define FREE_SOME "; finish some or end them with upload_drop, or wait until they are collected"

/* Each part measures all uploads of its tenant, so their number is bounded too. */
enum { MOST_UPLOADS = 1000, STAGED_WORKSPACES = 4 };

static int check_count(struct task *task, int64_t files)
{
    if (files > task->limits->workspace_files)
        return FAULT(&task->fault, "quota_exceeded",
                     "the workspace may hold %" PRId64 " files (limits.workspace_files)",
                     task->limits->workspace_files);
    return 0;
}

/* Two files of one name would silently lose the first. */
static int check_distinct(struct task *task, const struct value *files)
{
    struct manifest names;
    manifest_init(&names, task->arena);
    for (size_t i = 0; i < value_count(files); i++) {
        const char *path = manifest_spell(&names, value_get_str(value_at(files, i), "path"));
        if (manifest_check_place(&names, path, false, &task->fault) < 0)
            return -1;
        if (manifest_get(&names, path))
            return FAULT(&task->fault, "invalid_path", "the upload names \"%s\" twice", path);
        manifest_put(&names, &(struct file){.path = path});
    }
    return 0;
}

/* Gives the refusal that storing the files would meet. Returns the sum of their `size`, or -1. */
static int64_t check_files(struct task *task, const struct value *files)
{
    if (check_count(task, (int64_t)value_count(files)) < 0 || check_distinct(task, files) < 0)
        return -1;
    struct draft trial;
    int64_t total = 0;
    draft_start(&trial, &task->conversation, task->limits);
    for (size_t i = 0; i < value_count(files); i++) {
        const struct value *given = value_at(files, i), *data = value_get(given, "data");
        struct file file = {
            .path = manifest_spell(&trial.manifest, value_get_str(given, "path")),
            .size = data ? (int64_t)data->size : value_get_int(given, "size", 0),
        };
        if (draft_check(&trial, file.path, file.size, &task->fault) < 0)
            return -1;
        manifest_put(&trial.manifest, &file);
        total += data ? 0 : file.size;
    }
    return total;
}

static int open_staged(struct task *task, struct staged *staged)
{
    struct staging staging = task_staging(task);
    const char *path = staging_path(&staging, value_get_str(task->job.fields, "upload"));
    return staged_open(staged, task->arena, staging.store, path, &task->fault);
}

static int put_staged(struct task *task, const struct staged *staged, int64_t offset,
                      const struct value *given)
{
    const char *path = value_get_str(given, "path");
    struct linked_source source = {
        .dir = staged->files,
        .size = value_get_int(given, "size", 0),
        .sha256 = value_get_str(given, "sha256"),
    };
    if (source.size == 0)
        return drafted_files_put(task, path, "", 0, true);
    source.name = staged_find(staged, offset, source.size, source.sha256, &task->fault);
    if (source.name)
        return drafted_files_link(task, path, &source);
    fault_append(&task->fault, arena_printf(task->arena, " (the file is \"%s\")", path));
    return -1;
}

int handle_upload(struct task *task)
{
    const struct value *files = value_get(task->job.fields, "files");
    AUTO_STAGED struct staged staged = STAGED_CLOSED;
    int64_t offset = 0, size = check_files(task, files);
    if (size < 0 ||
        (size && (open_staged(task, &staged) < 0 || staged_seal(&staged, size, &task->fault) < 0)))
        return -1;
    task_allow_for(task, size + task->assignment->job.bytes, (int64_t)files->size);
    for (size_t i = 0; i < files->size; i++) {
        const struct value *file = value_at(files, i), *data = value_get(file, "data");
        const char *path = value_get_str(file, "path");
        if ((data ? drafted_files_put(task, path, data->bytes, data->size, true)
                  : put_staged(task, &staged, offset, file)) < 0)
            return -1;
        offset += data ? 0 : value_get_int(file, "size", 0);
    }
    drafted_files_report(task);
    return 0;
}

void uploads_release(struct task *task)
{
    const char *upload = value_get_str(task->job.fields, "upload");
    struct staging staging = task_staging(task);
    struct fault fault;
    if (upload && staging_drop(&staging, upload, &fault) < 0)
        LOG_ERROR("store.untidy", JOB_LOG_FIELDS(&task->job), "message", fault.message);
}

/* An upload that announced no sizes is refused as soon as no workspace could take it. */
static int check_step(struct task *task, const struct staged_step *step)
{
    const struct limits *limits = task->limits;
    for (const struct staged_run *run = step->runs; run < step->runs + step->count; run++)
        if (run->position + run->size > limits->file_mb * MB)
            return FAULT(&task->fault, "too_large",
                         "the file that begins at offset %" PRId64 " is over the limit of %" PRId64
                         " MB (limits.file_mb)",
                         run->file, limits->file_mb);
    if (step->next.size > limits->workspace_mb * MB)
        return FAULT(&task->fault, "quota_exceeded",
                     "no room for the upload: the workspace may hold %" PRId64
                     " MB (limits.workspace_mb)",
                     limits->workspace_mb);
    return check_count(task, step->next.files);
}

/* Whether the tenant may stage `bytes` more in this upload. */
static int check_quota(struct task *task, const struct staged *staged, int64_t bytes)
{
    const struct limits *limits = task->limits;
    int64_t most_mb =
        limits->staged_mb ? limits->staged_mb : limits->workspace_mb * STAGED_WORKSPACES;
    struct staging staging = task_staging(task);
    struct staging_usage usage;
    if (staging_measure(&staging, &usage, &task->fault) < 0)
        return -1;
    if (staged->dir < 0 && usage.uploads >= MOST_UPLOADS)
        return FAULT(&task->fault, "quota_exceeded",
                     "the tenant has %d unfinished uploads, which is the most" FREE_SOME,
                     MOST_UPLOADS);
    if (usage.bytes + bytes > most_mb * MB)
        return FAULT(
            &task->fault, "quota_exceeded",
            "no room for %.1f MB more: the tenant's unfinished uploads hold %.1f of %" PRId64
            " MB (limits.staged_mb)" FREE_SOME,
            (double)bytes / MB, (double)usage.bytes / MB, most_mb);
    return reserve_check(staging.store, RESERVE_NONE, &task->fault);
}

/*
 * An attempt that was lost must not bring bytes back after an erasure. One that is still the
 * current attempt once it has the folder open can write only into what any later erasure removes.
 */
static int begin_upload(struct task *task, struct staged *staged)
{
    const struct node_calls *node = task->child->node;
    if (staged_begin(staged, &task->fault) < 0)
        return -1;
    node->ask_leave("", false);
    enum commit_leave leave = node->await_leave();
    if (leave == LEAVE_CANCELLED)
        return FAULT(&task->fault, "cancelled", "the job was cancelled; nothing changed");
    return leave == LEAVE_GRANTED ? 0
                                  : FAULT(&task->fault, "worker_lost", "the attempt was revoked");
}

static int stage(struct task *task, struct staged *staged, const char *data, int64_t size)
{
    struct staged_step step =
        staged_plan(staged, data, size, value_get(task->job.fields, "starts"));
    int64_t charge = checkpoint_charge(&step.next) - checkpoint_charge(&staged->checkpoint);
    if (check_step(task, &step) < 0 || check_quota(task, staged, charge) < 0 ||
        (staged->checkpoint.size == 0 && begin_upload(task, staged) < 0))
        return -1;
    return staged_append(staged, &step, &task->fault);
}

static int check_expected(struct task *task, const struct staged *staged, const struct value *files)
{
    int64_t size =
        draft_check_journal(&task->draft, &task->fault) < 0 ? -1 : check_files(task, files);
    if (size <= staged->checkpoint.size)
        return size < 0 ? -1 : 0;
    return check_quota(task, staged, size - staged->checkpoint.size);
}

int handle_upload_part(struct task *task)
{
    const struct value *fields = task->job.fields;
    const struct value *data = value_get(fields, "data"), *expect = value_get(fields, "expect");
    AUTO_STAGED struct staged staged = STAGED_CLOSED;
    if (open_staged(task, &staged) < 0 || (expect && check_expected(task, &staged, expect) < 0))
        return -1;
    int64_t offset = value_get_int(fields, "offset", 0), known = staged.checkpoint.size - offset;
    if (known < 0)
        return FAULT(&task->fault, "upload_incomplete",
                     "the part begins at offset %" PRId64 ", but only %" PRId64
                     " bytes are staged; go on from there",
                     offset, staged.checkpoint.size);
    if (known < (int64_t)data->size &&
        stage(task, &staged, data->bytes + known, (int64_t)data->size - known) < 0)
        return -1;
    value_set_int(task->result, "staged", staged.checkpoint.size);
    return 0;
}

int handle_upload_drop(struct task *task)
{
    struct staging staging = task_staging(task);
    const char *upload = value_get_str(task->job.fields, "upload");
    return staging_drop(&staging, upload, &task->fault);
}
