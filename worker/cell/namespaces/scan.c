#include "worker/cell/namespaces/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/protocol/path.h"
#include "worker/cell/namespaces/upper_layer.h"

enum { SPARE_NAMES = 1000, NANOSECONDS = 1000000000 };

/* What is known of a given file. In an overlay, one that the run did not touch needs no look. */
enum given_state { GIVEN_UNTOUCHED, GIVEN_IN_DOUBT, GIVEN_SEEN };

struct scan {
    const struct workspace *workspace;
    const char *sought;
    cell_change_visitor *visit;
    void *context;
    struct fault *fault;
    enum given_state *states; /* by the index of a given file */
    bool saw_sought;
    int64_t names_left;
};

static void report_path(const struct scan *scan, enum cell_change change, const char *path)
{
    scan->visit(scan->context, change, &(struct cell_file){.path = path});
}

static void report_written(const struct scan *scan, const char *path, const struct stat *status)
{
    const int64_t last_second = INT64_MAX / NANOSECONDS - 1;
    struct cell_file file = {.path = path, .folder = S_ISDIR(status->st_mode)};
    if (!file.folder) {
        file.size = status->st_size;
        file.executable = status->st_mode & S_IXUSR;
        file.modified_ns = min_of(max_of(status->st_mtim.tv_sec, 0), last_second) * NANOSECONDS +
                           status->st_mtim.tv_nsec;
    }
    scan->visit(scan->context, CELL_WRITTEN, &file);
}

static void compare_mode(const struct scan *scan, const struct cell_file *given,
                         const struct stat *status)
{
    struct cell_file now = *given;
    now.executable = status->st_mode & S_IXUSR;
    if (now.executable != given->executable)
        scan->visit(scan->context, CELL_MODE_CHANGED, &now);
}

/* The index of the first given file that does not sort before `path`. */
static size_t position(const struct workspace *workspace, const char *path)
{
    size_t low = 0, high = workspace->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(workspace->given[middle].file->path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct given_file *find_given(const struct workspace *workspace, const char *path)
{
    size_t at = position(workspace, path);
    return at < workspace->count && same(workspace->given[at].file->path, path)
               ? &workspace->given[at]
               : NULL;
}

static void doubt(struct scan *scan, size_t index)
{
    if (scan->states[index] == GIVEN_UNTOUCHED)
        scan->states[index] = GIVEN_IN_DOUBT;
}

/* Doubts what was given at a path and beneath it. An empty path is the whole workspace. */
static void doubt_all(struct scan *scan, const char *path)
{
    const struct workspace *workspace = scan->workspace;
    const struct given_file *given = find_given(workspace, path);
    if (given)
        doubt(scan, (size_t)(given - workspace->given));
    AUTO_FREE char *start = must_format("%s%s", path, *path ? "/" : "");
    for (size_t i = position(workspace, start);
         i < workspace->count && starts_with(workspace->given[i].file->path, start); i++)
        doubt(scan, i);
}

/* Whether a folder has become a regular file, or the other way round. */
static bool is_retyped(const struct cell_file *given, const struct stat *status)
{
    return given->folder ? S_ISREG(status->st_mode) : S_ISDIR(status->st_mode);
}

static void note(struct scan *scan, const char *path, const struct stat *status)
{
    const struct workspace *workspace = scan->workspace;
    const struct given_file *given = find_given(workspace, path);
    bool is_folder = S_ISDIR(status->st_mode), is_file = S_ISREG(status->st_mode);
    bool retyped = given && is_retyped(given->file, status);
    scan->saw_sought |= same(path, scan->sought);
    if (given && !retyped)
        scan->states[given - workspace->given] = GIVEN_SEEN;
    if (!is_folder && !is_file)
        report_path(scan, CELL_NOT_REGULAR, path);
    else if (given && is_file && workspace_is_untouched(workspace, given, status))
        compare_mode(scan, given->file, status);
    else if (!given || retyped || is_file)
        report_written(scan, path, status);
}

static int unreadable(const struct scan *scan, const char *path)
{
    return FAULT_ERRNO(scan->fault, "sandbox", CELL_UNREADABLE_FORMAT, path);
}

/* A walk lists a folder either as the program saw it, or for only what the run touched in it. */
enum listing_kind { LIST_ALL, LIST_TOUCHED };

static int walk(struct scan *scan, const char *folder, enum listing_kind kind);

static int examine(struct scan *scan, const char *path, const struct stat *status,
                   enum listing_kind kind)
{
    if (kind == LIST_TOUCHED &&
        !(S_ISDIR(status->st_mode) && upper_layer_is_see_through(scan->workspace->upper, path))) {
        doubt_all(scan, path);
        if (upper_layer_is_removal(status))
            return 0;
        kind = LIST_ALL;
    }
    scan->names_left--;
    note(scan, path, status);
    return S_ISDIR(status->st_mode) ? walk(scan, path, kind) : 0;
}

static int walk(struct scan *scan, const char *folder, enum listing_kind kind)
{
    const struct workspace *workspace = scan->workspace;
    const char *here = *folder ? folder : ".";
    AUTO_CLOSE int fd = kind == LIST_TOUCHED
                            ? upper_layer_open_folder(workspace->upper, here)
                            : io_open_beneath(workspace->dir, here, O_RDONLY | O_DIRECTORY);
    if (fd < 0 && errno == ENOENT && kind == LIST_TOUCHED && !*folder)
        return 0;
    AUTO_DIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return unreadable(scan, here);
    take_fd(&fd);
    for (const struct dirent *item; (item = io_next(listing));) {
        if (scan->names_left <= 0) {
            report_path(scan, CELL_OVERFULL, here);
            doubt_all(scan, folder);
            return 0;
        }
        const char *path =
            arena_printf(workspace->arena, "%s%s%s", folder, *folder ? "/" : "", item->d_name);
        struct stat status;
        if (!path_is_well_formed(path)) {
            scan->names_left--;
            report_path(scan, CELL_BAD_NAME, path);
            continue;
        }
        if (fstatat(dirfd(listing), item->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return unreadable(scan, path);
        if (examine(scan, path, &status, kind) < 0)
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
    struct stat status;
    for (size_t i = scan->workspace->count; i-- > 0;) {
        const struct cell_file *file = scan->workspace->given[i].file;
        if (scan->states[i] != GIVEN_IN_DOUBT)
            continue;
        int absent = look_up(scan, file->path, &status);
        if (absent < 0)
            return -1;
        if (absent || is_retyped(file, &status))
            scan->visit(scan->context, CELL_GONE, file);
        else if (status.st_mode)
            note(scan, file->path, &status);
    }
    if (!scan->sought || scan->saw_sought)
        return 0;
    if (look_up(scan, scan->sought, &status) < 0)
        return -1;
    if (status.st_mode)
        note(scan, scan->sought, &status);
    return 0;
}

int scan_workspace(const struct workspace *workspace, const char *sought,
                   cell_change_visitor *visit, void *context, struct fault *fault)
{
    const struct limits *limits = &workspace->sandbox->limits;
    struct scan scan = {
        .workspace = workspace,
        .sought = sought,
        .visit = visit,
        .context = context,
        .fault = fault,
        .states = arena_alloc(workspace->arena, workspace->count * sizeof(enum given_state)),
        .names_left = limits->workspace_files * 2 + SPARE_NAMES,
    };
    bool is_overlay = workspace->upper >= 0;
    if (!is_overlay)
        doubt_all(&scan, "");
    return walk(&scan, "", is_overlay ? LIST_TOUCHED : LIST_ALL) < 0 ? -1
                                                                     : account_for_unseen(&scan);
}
