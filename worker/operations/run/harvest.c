#include "worker/operations/run/harvest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/protocol/path.h"
#include "worker/operations/run/readable_names.h"

enum { NAMED_RENAMES = 10, SHOWN_NAME_BYTES = 200 };

/* Who gets room first. */
enum rank { RANK_PROGRAM, RANK_FOLDER, RANK_STORED, RANK_NEW };

/* A new folder, or a regular file that may have changed. */
struct written_file {
    struct file file;
    enum rank rank;
    const char *source; /* its path in the cell */
};

struct harvest {
    struct task *task;
    struct arena *arena;
    struct draft *draft;
    const struct cell *cell;
    const char *program;
    bool is_disk_full;
    struct value *omitted;
    struct written_file *written;
    size_t count, room;
    bool has_unreadable_names;
    size_t renames;
    size_t deleted, refused; /* stored files that went, and written ones that could not be kept */
};

static void omit(struct harvest *harvest, const char *path, const char *reason)
{
    AUTO_BUFFER struct buffer valid = {0};
    text_repair(&valid, path, strlen(path));
    struct value *entry = value_push(harvest->omitted, value_new(harvest->arena, VALUE_MAP));
    value_set_str(entry, "path", buffer_text(&valid));
    value_set_str(entry, "reason", reason);
}

static enum rank rank_of(const struct harvest *harvest, const struct cell_file *found)
{
    if (found->folder)
        return RANK_FOLDER;
    if (same(found->path, harvest->program))
        return RANK_PROGRAM;
    return manifest_get(&harvest->draft->manifest, found->path) ? RANK_STORED : RANK_NEW;
}

static void add_written(struct harvest *harvest, const struct cell_file *found)
{
    if (harvest->is_disk_full && rank_of(harvest, found) == RANK_STORED) {
        omit(harvest, found->path, "disk_full");
        return;
    }
    struct file file = {
        .path = found->path,
        .folder = found->folder,
        .executable = found->executable,
        .size = found->size,
        .modified_ns = found->modified_ns,
    };
    harvest->written = arena_extend(harvest->arena, harvest->written, harvest->count,
                                    &harvest->room, sizeof *harvest->written);
    harvest->written[harvest->count++] =
        (struct written_file){file, rank_of(harvest, found), found->path};
    harvest->has_unreadable_names |= !path_is_clean(found->path);
}

static void keep_mode(struct manifest *manifest, const struct cell_file *found)
{
    struct file changed = *manifest_get(manifest, found->path);
    changed.executable = found->executable;
    manifest_put(manifest, &changed);
}

static void on_change(void *context, enum cell_change change, const struct cell_file *found)
{
    struct harvest *harvest = context;
    struct manifest *manifest = &harvest->draft->manifest;
    switch (change) {
    case CELL_WRITTEN:
        add_written(harvest, found);
        break;
    case CELL_MODE_CHANGED:
        keep_mode(manifest, found);
        break;
    case CELL_GONE:
        /* A folder stays while it holds files that were hidden from the run. */
        if (harvest->is_disk_full || manifest_has_children(manifest, found->path))
            break;
        harvest->deleted += !found->folder;
        manifest_remove(manifest, found->path);
        break;
    case CELL_NOT_REGULAR:
        omit(harvest, found->path, "not_a_regular_file");
        break;
    case CELL_BAD_NAME:
        omit(harvest, found->path, "bad_name");
        break;
    case CELL_OVERFULL:
        omit(harvest, found->path, "quota_exceeded");
        break;
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct written_file *a = left, *b = right;
    return a->rank != b->rank ? (int)a->rank - (int)b->rank
                              : manifest_newest_first(&a->file, &b->file);
}

static void make_names_readable(struct harvest *harvest, struct table *renamed)
{
    AUTO_READABLE_NAMES struct readable_names names = {&harvest->draft->manifest};
    for (size_t i = 0; i < harvest->count; i++)
        readable_names_reserve(&names, harvest->written[i].source);
    size_t kept = 0;
    for (size_t i = 0; i < harvest->count; i++) {
        struct written_file written = harvest->written[i];
        if (!path_is_clean(written.source)) {
            if (!(written.file.path = readable_names_choose(&names, written.source))) {
                omit(harvest, written.source, "bad_name");
                continue;
            }
            table_put(renamed, written.file.path, (void *)written.source);
        }
        harvest->written[kept++] = written;
    }
    harvest->count = kept;
}

/* The contents of a renamed folder need no warning of their own. */
static void announce_rename(struct harvest *harvest, const struct written_file *written)
{
    const char *name = path_name(written->source);
    if (same(name, path_name(written->file.path)) || harvest->renames++ >= NAMED_RENAMES)
        return;
    AUTO_BUFFER struct buffer shown = {0};
    text_escape(&shown, name, strnlen(name, SHOWN_NAME_BYTES), "");
    task_warn(harvest->task, "the name \"%s\" is not UTF-8, so the %s is kept as \"%s\"",
              shown.data, written->file.folder ? "folder" : "file", written->file.path);
}

static int keep(struct harvest *harvest, const struct written_file *written, struct fault *fault)
{
    struct draft *draft = harvest->draft;
    const struct file *file = &written->file;
    struct fault refusal;
    if ((file->folder ? draft_check_folder(draft, file->path, &refusal)
                      : draft_check(draft, file->path, file->size, &refusal)) < 0) {
        omit(harvest, file->path, same(refusal.code, "invalid_path") ? "bad_name" : refusal.code);
        harvest->refused += !file->folder;
        return 0;
    }
    announce_rename(harvest, written);
    if (file->folder) {
        manifest_put(&draft->manifest, file);
        return 0;
    }
    AUTO_CLOSE int fd = cell_open_file(harvest->cell, written->source);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return FAULT_ERRNO(fault, "sandbox", CELL_UNREADABLE_FORMAT, file->path);
    if (!S_ISREG(status.st_mode)) {
        omit(harvest, file->path, "not_a_regular_file");
        return 0;
    }
    return draft_put(draft, file, &(struct source){.fd = fd, .size = file->size}, fault);
}

/* Files that are too large are refused unread, as are those beyond the quota. */
static void allow_for_storing(const struct harvest *harvest)
{
    const struct limits *limits = harvest->task->limits;
    int64_t bytes = 0;
    for (size_t i = 0; i < harvest->count; i++)
        if (harvest->written[i].file.size <= limits->file_mb * MB)
            bytes = min_of(bytes + harvest->written[i].file.size, limits->workspace_mb * MB);
    task_allow_for(harvest->task, bytes, (int64_t)harvest->count);
}

/* A program such as gunzip deletes its input, and cannot know that its output will be refused. */
static void warn_of_lost_sources(const struct harvest *harvest)
{
    if (harvest->deleted && harvest->refused && !harvest->draft->dry)
        task_warn(harvest->task,
                  "the run deleted %zu of the stored files, but %zu of those that it wrote could "
                  "not be stored; if they were meant to replace the deleted ones, tell the user, "
                  "who can restore revision %" PRId64 " unless it has been pruned or purged",
                  harvest->deleted, harvest->refused, harvest->draft->conversation->state.revision);
}

int harvest_changes(struct task *task, struct cell *cell, const char *program, bool is_disk_full,
                    struct value *omitted, struct table *renamed)
{
    struct harvest harvest = {
        .task = task,
        .arena = task->draft.conversation->arena,
        .draft = &task->draft,
        .cell = cell,
        .program = program,
        .is_disk_full = is_disk_full,
        .omitted = omitted,
    };
    if (cell_report_changes(cell, program, on_change, &harvest, &task->fault) < 0)
        return -1;
    if (harvest.has_unreadable_names)
        make_names_readable(&harvest, renamed);
    if (harvest.count)
        qsort(harvest.written, harvest.count, sizeof *harvest.written, by_rank);
    allow_for_storing(&harvest);
    for (size_t i = 0; i < harvest.count; i++)
        if (keep(&harvest, &harvest.written[i], &task->fault) < 0)
            return -1;
    warn_of_lost_sources(&harvest);
    if (harvest.renames > NAMED_RENAMES)
        task_warn(task, "%zu more names that are not UTF-8 were changed likewise; list shows them",
                  harvest.renames - NAMED_RENAMES);
    return 0;
}
