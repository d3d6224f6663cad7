#include "ops/command/gateway/pool/listing.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/table.h"
#include "common/base/text.h"
#include "common/protocol/path.h"
#include "ops/command/gateway/pool/jobs.h"

static void date_folders(const struct table *folders, const struct listed *file)
{
    AUTO_FREE char *path = must_copy(file->path);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        struct listed *folder = table_get(folders, path);
        if (folder)
            folder->modified_ms = max_of(folder->modified_ms, file->modified_ms);
    }
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct listed *)a)->path, ((const struct listed *)b)->path);
}

int listing_fetch(struct http_request *request, const char *conversation, const char *root,
                  struct listing *listing)
{
    const struct value *result = jobs_require(request, jobs_new(request, "list", conversation));
    if (!result)
        return -1;
    const struct value *folders = value_get(result, "folders"), *files = value_get(result, "files");
    size_t count = value_count(folders) + value_count(files);
    struct listed *next = arena_alloc(request->arena, (count + 1) * sizeof *next);
    *listing = (struct listing){next, count, value_get_int(result, "revision", 0), root};
    AUTO_TABLE struct table by_path = {0};
    for (size_t i = 0; i < value_count(folders); i++, next++) {
        *next = (struct listed){value_str(value_at(folders, i)), true};
        table_put(&by_path, next->path, next);
    }
    for (size_t i = 0; i < value_count(files); i++, next++) {
        const struct value *file = value_at(files, i);
        *next = (struct listed){value_get_str(file, "path"), false, value_get_int(file, "size", 0),
                                value_get_int(file, "modified_ms", 0)};
        date_folders(&by_path, next);
    }
    qsort(listing->entries, count, sizeof *next, compare_paths);
    return 0;
}

const struct listed *listing_find(struct http_request *request, const struct listing *listing,
                                  const char *path)
{
    static const struct listed top = {"", true};
    if (!*path)
        return &top;
    /* The pool looks a name up in the same way. */
    const char *spellings[] = {path, text_nfc(request->arena, path)};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const struct listed *found = bsearch(&(struct listed){spellings[i]}, listing->entries,
                                             listing->count, sizeof *found, compare_paths);
        if (found)
            return found;
    }
    fault_format(&request->fault, "not_found", "There is no %s/%s.", listing->root, path);
    return NULL;
}

const char *listing_below(const struct listed *entry, const char *folder)
{
    if (!*folder)
        return entry->path;
    size_t size = strlen(folder);
    return path_within(entry->path, folder) && entry->path[size] ? entry->path + size + 1 : NULL;
}
