#include "ops/command/gateway/open_webui/folders.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "common/base/text.h"
#include "common/protocol/path.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/open_webui/workspace.h"
#include "ops/command/gateway/pool/jobs.h"

enum { USUAL_RESULTS = 20 };

/* Open WebUI tells the model that commands start here, and they always start at the top. */
int folders_get_cwd(struct http_request *request)
{
    struct value *answer = value_new(request->arena, VALUE_MAP);
    value_set_str(answer, "cwd", PATH_WORKSPACE);
    value_set_str(answer, "home", PATH_WORKSPACE);
    value_set_str(value_set(answer, "root", workspace_about(request, "")), "label", "Files");
    return answer_json(request, 200, answer);
}

/* The browser sends this on each change of folder. It keeps its own place, so nothing is stored. */
int folders_set_cwd(struct http_request *request)
{
    const struct value *body = request_json(request);
    const char *folder = body ? workspace_folder(request, body, "path") : NULL;
    if (!folder)
        return -1;
    struct value *answer = value_new(request->arena, VALUE_MAP);
    value_set_str(answer, "cwd", workspace_absolute(request, folder));
    return answer_json(request, 200, answer);
}

static struct value *describe(struct arena *arena, const struct listed *entry)
{
    struct value *row = value_new(arena, VALUE_MAP);
    value_set_str(row, "name", path_name(entry->path));
    value_set_str(row, "type", entry->is_folder ? "directory" : "file");
    value_set_int(row, "size", entry->size);
    if (entry->modified_ms)
        value_set_int(row, "modified", entry->modified_ms / 1000);
    return row;
}

/* Returns the stored path of the folder that the query's `name` gives, or NULL. */
static const char *open_folder(struct http_request *request, const char *name,
                               struct listing *listing)
{
    const char *path = workspace_folder(request, request->query, name);
    if (!path || workspace_list(request, listing) < 0)
        return NULL;
    const struct listed *folder = listing_find(request, listing, path);
    if (folder && !folder->is_folder)
        fault_format(&request->fault, "not_found", "%s is a file, not a folder.",
                     workspace_absolute(request, path));
    return folder && folder->is_folder ? folder->path : NULL;
}

int folders_list(struct http_request *request)
{
    struct listing listing;
    const char *folder = open_folder(request, "directory", &listing);
    if (!folder)
        return -1;
    struct value *answer = value_new(request->arena, VALUE_MAP);
    value_set_str(answer, "dir", workspace_absolute(request, folder));
    struct value *rows = value_set_new(answer, "entries", VALUE_LIST);
    for (size_t i = 0; i < listing.count; i++) {
        const char *below = listing_below(&listing.entries[i], folder);
        if (below && !strchr(below, '/'))
            value_push(rows, describe(request->arena, &listing.entries[i]));
    }
    return answer_json(request, 200, answer);
}

static char *folded(const char *text)
{
    char *result = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)text);
    return result ? result : must_copy(text);
}

static bool contains(const char *text, const char *folded_part)
{
    AUTO_FREE char *folded_text = folded(text);
    return strstr(folded_text, folded_part);
}

int folders_search(struct http_request *request)
{
    struct listing listing;
    const char *folder = open_folder(request, "path", &listing);
    if (!folder)
        return -1;
    const char *query = request_query(request, "query"), *type = request_query(request, "type");
    AUTO_FREE char *wanted = folded(query ? query : "");
    bool shows_hidden = same(request_query(request, "show_hidden"), "true");
    int64_t limit = value_get_int(request->query, "limit", USUAL_RESULTS);
    struct value *answer = value_new(request->arena, VALUE_MAP);
    struct value *rows = value_set_new(answer, "results", VALUE_LIST);
    for (size_t i = 0; i < listing.count && (int64_t)rows->size < limit; i++) {
        const struct listed *entry = &listing.entries[i];
        const char *below = listing_below(entry, folder);
        if (!below || same(type, entry->is_folder ? "file" : "directory") ||
            (!shows_hidden && (below[0] == '.' || strstr(below, "/."))) || !contains(below, wanted))
            continue;
        value_set_str(value_push(rows, describe(request->arena, entry)), "path",
                      workspace_absolute(request, entry->path));
    }
    return answer_json(request, 200, answer);
}

static struct value *call_with_path(struct http_request *request, const char *op, const char *path)
{
    struct value *job = path ? workspace_job(request, op) : NULL;
    if (!job)
        return NULL;
    value_set_str(job, "path", path);
    return jobs_require(request, job);
}

int folders_make(struct http_request *request)
{
    const struct value *body = request_json(request);
    const char *path = body ? workspace_path(request, body, "path") : NULL;
    if (!call_with_path(request, "mkdir", path))
        return -1;
    return answer_json(request, 200, workspace_about(request, path));
}

int folders_move(struct http_request *request)
{
    static const char *const ends[] = {"source", "destination"};
    const struct value *body = request_json(request);
    struct value *job = body ? workspace_job(request, "move") : NULL;
    if (!job)
        return -1;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const char *path = workspace_path(request, body, ends[i]);
        if (!path)
            return -1;
        value_set_str(job, ends[i], path);
    }
    const struct value *result = jobs_require(request, job);
    /* The pool's own message advises a field that the browser does not have. */
    if (!result && same(request->fault.code, "already_exists"))
        return REFUSE(request, "already_exists", "%s exists already.",
                      value_get_str(job, "destination"));
    if (!result)
        return -1;
    struct value *answer = value_new(request->arena, VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        value_set_str(answer, ends[i], workspace_absolute(request, value_get_str(result, ends[i])));
    return answer_json(request, 200, answer);
}

int folders_delete(struct http_request *request)
{
    const char *path = workspace_path(request, request->query, "path");
    const struct value *result = call_with_path(request, "delete", path);
    if (!result)
        return -1;
    const char *first = value_get_str(value_at(value_get(result, "files"), 0), "path");
    bool was_file = first && same(text_nfc(request->arena, first), text_nfc(request->arena, path));
    struct value *answer = workspace_about(request, path);
    value_set_str(answer, "type", was_file ? "file" : "directory");
    return answer_json(request, 200, answer);
}
