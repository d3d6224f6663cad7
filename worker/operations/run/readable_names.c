#include "worker/operations/run/readable_names.h"

#include <string.h>

#include "common/base/converter.h"
#include "common/base/text.h"
#include "common/protocol/path.h"

enum { NUMBER_BYTES = 16, EXTENSION_BYTES = 16 };

/* Keeps what is UTF-8 already. Other bytes are taken for Windows-1252, as in a file's text. */
static void decode(struct buffer *out, const char *name)
{
    AUTO_CONVERTER struct converter converter = {0};
    bool converts = converter_open(&converter, "UTF-8", "WINDOWS-1252") == 0;
    for (const char *end = strchr(name, '\0');; name++) {
        size_t valid = text_valid_prefix(name, (size_t)(end - name));
        buffer_add(out, name, valid);
        if ((name += valid) == end)
            return;
        bool is_unassigned = strchr("\x81\x8d\x8f\x90\x9d", *name);
        if (is_unassigned || !converts || !converter_run(&converter, out, name, 1))
            buffer_add_text(out, "_");
    }
}

/* Gives "a.txt", then "a (2).txt" and so on, with the stem cut to leave room for any number. */
static const char *numbered(struct arena *arena, const char *name, int number)
{
    size_t size = strlen(name), extension = strlen(path_extension(name));
    size_t ending = extension && extension < EXTENSION_BYTES ? extension + 1 : 0;
    size_t stem =
        (size_t)min_of((int64_t)(size - ending), PATH_MAX_PART - NUMBER_BYTES - (int64_t)ending);
    return arena_printf(arena, "%.*s%s%s", (int)(stem - text_unfinished(name, stem)), name,
                        number > 1 ? arena_printf(arena, " (%d)", number) : "",
                        name + size - ending);
}

/* Each taken path has the last number that was tried for it, so that none is tried twice. */
static int *take(struct readable_names *names, const char *path)
{
    int *number = table_get(&names->taken, path);
    if (!number)
        table_put(&names->taken, path,
                  number = arena_alloc(names->manifest->arena, sizeof *number));
    return number;
}

void readable_names_reserve(struct readable_names *names, const char *path)
{
    *take(names, path) = 1;
}

/* Both folders end in a slash, or are empty. */
static const char *free_name(struct readable_names *names, const char *name, const char *folder,
                             const char *new_folder)
{
    struct arena *arena = names->manifest->arena;
    AUTO_BUFFER struct buffer readable = {0};
    decode(&readable, name);
    int *last = take(names, arena_printf(arena, "%s%s", folder, numbered(arena, readable.data, 1)));
    for (;;) {
        const char *candidate = numbered(arena, readable.data, ++*last);
        const char *beside = arena_printf(arena, "%s%s", folder, candidate);
        if (*last > 1 && table_get(&names->taken, beside))
            continue;
        readable_names_reserve(names, beside);
        if (!manifest_get(names->manifest, arena_printf(arena, "%s%s", new_folder, candidate)))
            return candidate;
    }
}

const char *readable_names_choose(struct readable_names *names, const char *path)
{
    struct arena *arena = names->manifest->arena;
    const char *name = path_name(path), *folder = arena_copy(arena, path, (size_t)(name - path));
    const char *new_folder =
        text_is_valid(folder, strlen(folder)) ? folder : table_get(&names->chosen, folder);
    if (!new_folder)
        return NULL;
    if (!text_is_valid(name, strlen(name)))
        name = free_name(names, name, folder, new_folder);
    const char *chosen = arena_printf(arena, "%s%s", new_folder, name);
    table_put(&names->chosen, arena_printf(arena, "%s/", path), arena_printf(arena, "%s/", chosen));
    return path_is_clean(chosen) ? chosen : NULL;
}

void readable_names_free(struct readable_names *names)
{
    table_free(&names->taken);
    table_free(&names->chosen);
}
