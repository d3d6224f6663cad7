#include "worker/operations/run/missing_file.h"

#include <string.h>

#include "common/protocol/path.h"

enum { SEARCHED_BYTES = 8192 };

#define ABSENT "No such file or directory"

/* How programs say it: the text just before the name and just after it, in a line with `sign`. */
static const struct {
    const char *sign, *before, *after;
} complaints[] = {
    {"no such file", "'", "'"},         /* in any case: Python, Node, R and coreutils */
    {"no such file", "\"", "\""},       /* Python, for a name with an apostrophe */
    {"Package not found at", "'", "'"}, /* python-docx and python-pptx */
    {"FileNotFoundError", "File ", " does not exist"}, /* pandas.read_json */
    {"FileNotFoundError", ": ", " not found"},         /* numpy.loadtxt */
    {ABSENT, "Exception: ", " (" ABSENT},              /* Java */
    {ABSENT, " - ", " (Errno::ENOENT"},                /* Ruby */
    {ABSENT, "open ", ": " ABSENT},                    /* Go */
    {ABSENT, ": ", ": " ABSENT},                       /* shells */
};

static bool offer(struct task *task, const char *folder, const char *name, size_t size)
{
    const struct manifest *manifest = &task->draft.manifest;
    struct fault note;
    if (folder && *name != '/') {
        name = arena_printf(task->arena, "%s/%.*s", folder, (int)size, name);
        size = strlen(name);
    }
    const char *path = path_clean(task->arena, name, size, &note);
    if (!path || manifest_get(manifest, path))
        return false;
    fault_format(&note, NULL, "there is no \"%s\" in the workspace", path);
    if (!manifest_offer_near(manifest, path, true, &note))
        return false;
    task_warn(task, "%s", note.message);
    return true;
}

/* The shortest text that ends at the first `after` to follow a `before`. Or NULL. */
static const char *find_between(const char *line, const char *before, const char *after,
                                size_t *size)
{
    const char *start = strstr(line, before);
    const char *end = start ? strcasestr(start + strlen(before), after) : NULL;
    if (!end)
        return NULL;
    for (const char *next = start; next; next = memmem(start, *size, before, strlen(before))) {
        start = next + strlen(before);
        *size = (size_t)(end - start);
    }
    return start;
}

/* Returns whether the line complains of a missing file. */
static bool read_line(struct task *task, const char *folder, const char *line)
{
    bool complains = false;
    for (size_t i = 0; i < COUNT_OF(complaints); i++) {
        size_t size = 0;
        const char *name = find_between(line, complaints[i].before, complaints[i].after, &size);
        if (!name || !strcasestr(line, complaints[i].sign))
            continue;
        if (offer(task, folder, name, size))
            return true;
        complains = true;
    }
    return complains;
}

void missing_file_warn(struct task *task, const char *folder, const char *errors)
{
    size_t skipped = (size_t)max_of((int64_t)strlen(errors) - SEARCHED_BYTES, 0);
    char *text = arena_text(task->arena, errors + skipped);
    for (char *end; (end = strrchr(text, '\n')); *end = '\0')
        if (read_line(task, folder, end + 1))
            return;
    read_line(task, folder, text);
}
