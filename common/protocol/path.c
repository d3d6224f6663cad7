#include "common/protocol/path.h"

#include <string.h>

#include "common/base/text.h"

static const char *bytes_flaw(const char *path, size_t size)
{
    if (size > PATH_MAX_BYTES)
        return "is longer than 1024 bytes";
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)path[i] < 0x20 || path[i] == 0x7f)
            return "contains a control character";
    return NULL;
}

static const char *parts_flaw(const char *path)
{
    if (!*path)
        return "names the workspace itself, not something in it";
    for (int depth = 1;; depth++) {
        size_t size = strcspn(path, "/");
        if (size <= 2 && strspn(path, ".") == size)
            return "has an empty, \".\" or \"..\" part";
        if (size > PATH_MAX_PART)
            return "has a name longer than 255 bytes";
        if (depth > PATH_MAX_DEPTH)
            return "is more than 32 folders deep";
        if (!path[size])
            return NULL;
        path += size + 1;
    }
}

bool path_is_well_formed(const char *path)
{
    return !bytes_flaw(path, strlen(path)) && !parts_flaw(path);
}

bool path_is_clean(const char *path)
{
    return path_is_well_formed(path) && text_is_valid(path, strlen(path));
}

const char *path_in_workspace(const char *absolute)
{
    static const char *const names[] = {PATH_WORKSPACE, PATH_ALIASES};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!path_within(absolute, names[i]))
            continue;
        const char *rest = absolute + strlen(names[i]);
        return rest + strspn(rest, "/");
    }
    return NULL;
}

/* Resolves the parts of `path` into `clean`, which is large enough. False if it climbs out. */
static bool resolve(char *path, char *clean)
{
    char *end = clean, *rest = NULL;
    for (char *part = strtok_r(path, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (same(part, "..")) {
            if (end == clean)
                return false;
            char *slash = strrchr(clean, '/');
            end = slash ? slash : clean;
            *end = '\0';
        } else if (!same(part, ".")) {
            end = stpcpy(stpcpy(end, end == clean ? "" : "/"), part);
        }
    }
    return true;
}

static const char *clean_into(struct arena *arena, const char *path, size_t size, char *clean)
{
    const char *given = arena_copy(arena, path, size);
    const char *relative = given[0] == '/' ? path_in_workspace(given) : given;
    if (!relative)
        return "is outside " PATH_WORKSPACE ", the only folder whose files are kept";
    if (!resolve(arena_text(arena, relative), clean))
        return "leads out of " PATH_WORKSPACE;
    const char *flaw = parts_flaw(clean);
    if (!flaw && !path_is_clean(text_nfc(arena, clean)))
        return "is too long in Unicode NFC";
    return flaw;
}

char *path_clean(struct arena *arena, const char *path, size_t size, struct fault *fault)
{
    const char *flaw = bytes_flaw(path, size);
    if (!flaw && !text_is_valid(path, size))
        flaw = "is not valid UTF-8";
    char *clean = flaw ? NULL : arena_alloc(arena, size + 1);
    if (clean)
        flaw = clean_into(arena, path, size, clean);
    if (!flaw)
        return clean;
    AUTO_BUFFER struct buffer shown = {0};
    text_escape(&shown, path, (size_t)min_of((int64_t)size, 200), "");
    fault_format(fault, "invalid_path", "the path \"%s\" %s", buffer_text(&shown), flaw);
    return NULL;
}

bool path_is_top(const char *path)
{
    const char *relative = path[0] == '/' ? path_in_workspace(path) : path;
    if (!relative)
        return false;
    AUTO_FREE char *parts = must_copy(relative);
    AUTO_FREE char *clean = must_copy(relative);
    *clean = '\0';
    return resolve(parts, clean) && !*clean;
}

bool path_within(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '\0' || path[size] == '/');
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path)
{
    const char *name = path_name(path), *dot = strrchr(name, '.');
    return dot && dot != name ? dot + 1 : "";
}
