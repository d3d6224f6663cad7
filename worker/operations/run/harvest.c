#include "worker/operations/run/harvest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/text.h"

/* Who gets room first. */
enum rank { RANK_PROGRAM, RANK_FOLDER, RANK_STORED, RANK_NEW };

/* A new folder, or a regular file that may have changed. */
struct written_file {
    struct file file;
    enum rank rank;
};

struct harvest {
    struct arena *arena;
    struct draft *draft;
    const struct cell *cell;
    const char *program;
    struct value *omitted;
    struct written_file *written;
    size_t count, room;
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
    struct file file = {
        .path = found->path,
        .folder = found->folder,
        .executable = found->executable,
        .size = found->size,
        .modified_ns = found->modified_ns,
    };
    harvest->written = arena_extend(harvest->arena, harvest->written, harvest->count,
                                    &harvest->room, sizeof *harvest->written);
    harvest->written[harvest->count++] = (struct written_file){file, rank_of(harvest, found)};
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
        if (!manifest_has_children(manifest, found->path))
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

static int keep(struct harvest *harvest, const struct file *file, struct fault *fault)
{
    struct draft *draft = harvest->draft;
    struct fault refusal;
    if ((file->folder ? draft_check_folder(draft, file->path, &refusal)
                      : draft_check(draft, file->path, file->size, &refusal)) < 0) {
        omit(harvest, file->path, same(refusal.code, "invalid_path") ? "bad_name" : refusal.code);
        return 0;
    }
    if (file->folder) {
        manifest_put(&draft->manifest, file);
        return 0;
    }
    AUTO_CLOSE int fd = cell_open_file(harvest->cell, file->path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return FAULT_ERRNO(fault, "sandbox", CELL_UNREADABLE_FORMAT, file->path);
    if (!S_ISREG(status.st_mode)) {
        omit(harvest, file->path, "not_a_regular_file");
        return 0;
    }
    return draft_put(draft, file, &(struct source){.fd = fd, .size = file->size}, fault);
}

int harvest_changes(struct draft *draft, struct cell *cell, const char *program,
                    struct value *omitted, struct fault *fault)
{
    struct harvest harvest = {
        .arena = draft->conversation->arena,
        .draft = draft,
        .cell = cell,
        .program = program,
        .omitted = omitted,
    };
    if (cell_report_changes(cell, program, on_change, &harvest, fault) < 0)
        return -1;
    if (harvest.count)
        qsort(harvest.written, harvest.count, sizeof *harvest.written, by_rank);
    for (size_t i = 0; i < harvest.count; i++)
        if (keep(&harvest, &harvest.written[i].file, fault) < 0)
            return -1;
    return 0;
}
