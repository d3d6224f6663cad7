#include "worker/operations/run/start_folder.h"

#include <string.h>

#include "common/protocol/path.h"

static const char *name_of_top(const char *cwd)
{
    static const char *const aliases[] = {PATH_ALIASES};
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (path_within(cwd, aliases[i]))
            return aliases[i];
    return PATH_WORKSPACE;
}

int start_folder_find(struct start_folder *start, const struct manifest *manifest, const char *cwd,
                      const char *new_program, struct fault *fault)
{
    *start = (struct start_folder){0};
    if (!cwd)
        return 0;
    const char *top = name_of_top(cwd);
    if (path_is_top(cwd)) {
        start->absolute = same(top, PATH_WORKSPACE) ? NULL : top;
        return 0;
    }
    const char *clean = path_clean(manifest->arena, cwd, strlen(cwd), fault);
    if (!clean)
        return -1;
    const char *path = manifest_spell(manifest, clean);
    const struct file *there = manifest_get(manifest, path);
    bool is_made = new_program && path_within(new_program, path) && !same(new_program, path);
    if (there ? !there->folder : !is_made)
        return FAULT(fault, "not_found", "cwd names \"%s\", which %s", path,
                     there ? "is a file, not a folder" : "is not in the workspace; mkdir makes it");
    *start = (struct start_folder){arena_printf(manifest->arena, "%s/%s", top, path), path};
    return 0;
}
