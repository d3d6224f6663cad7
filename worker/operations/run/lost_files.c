#include "worker/operations/run/lost_files.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/table.h"
#include "common/base/text.h"
#include "common/protocol/path.h"

enum { NAMED_FILES = 10, SHOWN_PATH_BYTES = 300, LIST_BYTES = 1500 };

/* What libraries and tools make for themselves, as patterns for a name. */
static const char *const scratch_files[] = {
    /* Python's tempfile, mktemp and any other program */
    "tmp????????", "tmp.??????????", ".*", "*.tmp", "*.lock", "*.pid",
    /* Compilers */
    "*.o", "*.class", "*.pyc", "*.tsbuildinfo",
    /* openpyxl, matplotlib, pytesseract and Kaleido */
    "openpyxl.*", "fontlist-*.json", "tess_*", "file[!-_ ]?????.html"};
static const char *const scratch_folders[] = {
    ".*", "*.tmp", "*cache*", "fontconfig",
    /* Python's libraries */
    "matplotlib-*", "pymp-*", "joblib_*", "pytest-of-*", "polars*", "weasyprint-*",
    /* Other languages */
    "hsperfdata_*", "go-build*", "Rtmp*", "node_modules", "tsx-*",
    /* In a LibreOffice profile that was moved with -env:UserInstallation */
    "user"};

struct lost_files {
    const struct manifest *kept;
    struct table copies; /* the key of each kept file, once the first stray has been found */
    size_t indexed;
    struct buffer list;
    int64_t count, named;
};

static bool is_scratch(const struct cell_file *file)
{
    const char *const *patterns = file->folder ? scratch_folders : scratch_files;
    size_t count = file->folder ? COUNT_OF(scratch_folders) : COUNT_OF(scratch_files);
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], path_name(file->path), 0) == 0)
            return true;
    return false;
}

/* A file of the same size and name is taken for a copy. */
static char *key_of(const char *path, int64_t size)
{
    return must_format("%" PRId64 "/%s", size, path_name(path));
}

static bool has_copy(struct lost_files *lost, const struct cell_file *stray)
{
    while (lost->indexed < lost->kept->count) {
        const struct file *file = lost->kept->files[lost->indexed++];
        AUTO_FREE char *key = key_of(file->path, file->folder ? -1 : file->size);
        if (!table_get(&lost->copies, key))
            table_put(&lost->copies, key, (void *)file);
    }
    AUTO_FREE char *key = key_of(stray->path, stray->size);
    return table_get(&lost->copies, key);
}

static bool on_stray(void *context, const struct cell_file *stray)
{
    struct lost_files *lost = context;
    if (is_scratch(stray))
        return false;
    if (stray->folder || has_copy(lost, stray))
        return true;
    AUTO_BUFFER struct buffer shown = {0};
    text_escape(&shown, stray->path, strnlen(stray->path, SHOWN_PATH_BYTES), "");
    if (lost->named < NAMED_FILES && lost->list.size + shown.size < LIST_BYTES)
        buffer_printf(&lost->list, "%s\"%s\"", lost->named++ ? ", " : "", shown.data);
    lost->count++;
    return true;
}

void lost_files_warn(struct task *task, struct cell *cell)
{
    struct lost_files lost = {.kept = &task->draft.manifest};
    int cut_short = cell_report_strays(cell, on_stray, &lost);
    if (cut_short < 0)
        task_warn(task, "files left in /tmp are gone, and they could not all be named: %s",
                  strerror(errno));
    if (lost.count > lost.named)
        buffer_printf(&lost.list, " and %s%" PRId64 " more", cut_short ? "at least " : "",
                      lost.count - lost.named);
    if (lost.count)
        task_warn(task,
                  "the program left %s outside the workspace, so %s gone; save what you still need "
                  "under a relative path, in " PATH_WORKSPACE,
                  lost.list.data, lost.count == 1 ? "it is" : "they are");
    table_free(&lost.copies);
    buffer_free(&lost.list);
}
