#include "worker/operations/run/harvest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/text.h"
#include "common/protocol/path.h"

enum { SPARE_NAMES = 1000, NANOSECONDS = 1000000000 };

/* A folder, or a regular file that may have changed. */
struct find {
    struct file file;
    int rank; /* who gets room first */
};

enum { RANK_PROGRAM, RANK_FOLDER, RANK_STORED, RANK_NEW };

struct scan {
    struct arena *arena;
    struct draft *draft;
    const struct workspace *workspace;
    const char *program;
    struct value *omitted;
    bool *seen; /* by the index of a shown file */
    bool saw_program;
    struct find *finds;
    size_t count, room;
    int64_t names_left;
    struct fault *fault;
};

static void omit(struct scan *scan, const char *path, const char *reason)
{
    AUTO_BUFFER struct buffer valid = {0};
    text_repair(&valid, path, strlen(path));
    struct value *entry = value_push(scan->omitted, value_new(scan->arena, VALUE_MAP));
    value_set_str(entry, "path", buffer_text(&valid));
    value_set_str(entry, "reason", reason);
}

static int by_path(const void *path, const void *shown)
{
    return strcmp(path, ((const struct shown_file *)shown)->file->path);
}

static void add_find(struct scan *scan, const char *path, const struct stat *status)
{
    const int64_t last_second = INT64_MAX / NANOSECONDS - 1;
    struct find find = {{.path = path, .folder = S_ISDIR(status->st_mode)}, RANK_FOLDER};
    if (!find.file.folder) {
        find.file.size = status->st_size;
        find.file.executable = status->st_mode & S_IXUSR;
        find.file.modified_ns =
            min_of(max_of(status->st_mtim.tv_sec, 0), last_second) * NANOSECONDS +
            status->st_mtim.tv_nsec;
        find.rank = same(path, scan->program)                    ? RANK_PROGRAM
                    : manifest_get(&scan->draft->manifest, path) ? RANK_STORED
                                                                 : RANK_NEW;
    }
    scan->finds = arena_extend(scan->arena, scan->finds, scan->count, &scan->room, sizeof find);
    scan->finds[scan->count++] = find;
}

static void keep_mode(struct scan *scan, const struct file *file, const struct stat *status)
{
    struct file changed = *file;
    changed.executable = status->st_mode & S_IXUSR;
    if (changed.executable != file->executable)
        manifest_put(&scan->draft->manifest, &changed);
}

static void note(struct scan *scan, const char *path, const struct stat *status)
{
    const struct workspace *workspace = scan->workspace;
    const struct shown_file *shown =
        bsearch(path, workspace->shown, workspace->count, sizeof *shown, by_path);
    bool is_folder = S_ISDIR(status->st_mode), is_file = S_ISREG(status->st_mode);
    bool retyped = shown && (shown->file->folder ? is_file : is_folder);
    scan->saw_program |= same(path, scan->program);
    if (shown && !retyped)
        scan->seen[shown - workspace->shown] = true;
    if (!is_folder && !is_file)
        omit(scan, path, "not_a_regular_file");
    else if (shown && is_file && workspace_is_untouched(workspace, shown, status))
        keep_mode(scan, shown->file, status);
    else if (!shown || retyped || is_file)
        add_find(scan, path, status);
}

static int unreadable(const struct scan *scan, const char *path)
{
    return FAULT_ERRNO(scan->fault, "sandbox", "cannot read \"%s\" from the cell", path);
}

static int walk(struct scan *scan, const char *folder)
{
    const char *here = *folder ? folder : ".";
    AUTO_CLOSE int fd = io_open_beneath(scan->workspace->dir, here, O_RDONLY | O_DIRECTORY);
    AUTO_DIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return unreadable(scan, here);
    take_fd(&fd);
    for (const struct dirent *item; (item = io_next(listing));) {
        if (scan->names_left-- <= 0) {
            omit(scan, here, "quota_exceeded");
            return 0;
        }
        const char *path =
            arena_printf(scan->arena, "%s%s%s", folder, *folder ? "/" : "", item->d_name);
        struct stat status;
        if (!path_is_clean(path)) {
            omit(scan, path, "bad_name");
            continue;
        }
        if (fstatat(dirfd(listing), item->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return unreadable(scan, path);
        note(scan, path, &status);
        if (S_ISDIR(status.st_mode) && walk(scan, path) < 0)
            return -1;
    }
    return errno ? unreadable(scan, here) : 0;
}

/*
 * Returns 1 if the path is certainly absent, and otherwise 0, or -1. A link in its way leaves that
 * open, and then the mode is 0.
 */
static int look_up(const struct scan *scan, const char *path, struct stat *status)
{
    AUTO_CLOSE int fd = io_open_beneath(scan->workspace->dir, path, O_PATH);
    if (fd >= 0)
        return fstat(fd, status) < 0 ? unreadable(scan, path) : 0;
    status->st_mode = 0;
    if (errno == ENOENT || errno == ENOTDIR)
        return 1;
    return errno == ELOOP ? 0 : unreadable(scan, path);
}

/* The walk is bounded, so only asking for a file by name shows that it has gone. Children first. */
static int account_for_unseen(struct scan *scan)
{
    struct manifest *manifest = &scan->draft->manifest;
    struct stat status;
    for (size_t i = scan->workspace->count; i-- > 0;) {
        const struct file *file = scan->workspace->shown[i].file;
        if (scan->seen[i])
            continue;
        int absent = look_up(scan, file->path, &status);
        if (absent < 0)
            return -1;
        bool retyped = file->folder ? S_ISREG(status.st_mode) : S_ISDIR(status.st_mode);
        if ((absent || retyped) && !manifest_has_children(manifest, file->path))
            manifest_remove(manifest, file->path);
        else if (status.st_mode && !retyped)
            note(scan, file->path, &status);
    }
    if (!scan->program || scan->saw_program)
        return 0;
    if (look_up(scan, scan->program, &status) < 0)
        return -1;
    if (status.st_mode)
        note(scan, scan->program, &status);
    return 0;
}

static int by_rank(const void *left, const void *right)
{
    const struct find *a = left, *b = right;
    return a->rank != b->rank ? a->rank - b->rank : manifest_newest_first(&a->file, &b->file);
}

static int keep(struct scan *scan, const struct file *file, struct fault *fault)
{
    struct fault refusal;
    if ((file->folder ? draft_check_folder(scan->draft, file->path, &refusal)
                      : draft_check(scan->draft, file->path, file->size, &refusal)) < 0) {
        omit(scan, file->path, same(refusal.code, "invalid_path") ? "bad_name" : refusal.code);
        return 0;
    }
    if (file->folder) {
        manifest_put(&scan->draft->manifest, file);
        return 0;
    }
    AUTO_CLOSE int fd = io_open_beneath(scan->workspace->dir, file->path, O_RDONLY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return unreadable(scan, file->path);
    if (!S_ISREG(status.st_mode)) {
        omit(scan, file->path, "not_a_regular_file");
        return 0;
    }
    return draft_put(scan->draft, file, &(struct source){.fd = fd, .size = file->size}, fault);
}

int harvest(struct draft *draft, const struct workspace *workspace, const char *program,
            struct value *omitted, struct fault *fault)
{
    struct arena *arena = draft->conversation->arena;
    struct scan scan = {
        .arena = arena,
        .draft = draft,
        .workspace = workspace,
        .program = program,
        .omitted = omitted,
        .seen = arena_alloc(arena, workspace->count * sizeof(bool)),
        .names_left = draft->limits->workspace_files * 2 + SPARE_NAMES,
        .fault = fault,
    };
    if (walk(&scan, "") < 0 || account_for_unseen(&scan) < 0)
        return -1;
    if (scan.count)
        qsort(scan.finds, scan.count, sizeof *scan.finds, by_rank);
    for (size_t i = 0; i < scan.count; i++)
        if (keep(&scan, &scan.finds[i].file, fault) < 0)
            return -1;
    return 0;
}
