#include "ops/command/gateway/e2b/filesystem.h"

#include <inttypes.h>

#include "common/protocol/path.h"
#include "ops/command/gateway/e2b/foreground.h"
#include "ops/command/gateway/e2b/given.h"
#include "ops/command/gateway/e2b/times.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/pool/jobs.h"
#include "ops/command/gateway/pool/listing.h"

/* What every one of these calls begins with. */
struct path_call {
    const struct value *body;
    const char *path;
    const struct e2b_sandbox *sandbox;
};

static int open_call(struct http_request *request, const char *name, struct path_call *call)
{
    call->body = request_json(request);
    call->path = call->body ? given_path(request, call->body, name) : NULL;
    call->sandbox = call->path ? foreground_enter(request) : NULL;
    return call->sandbox ? 0 : -1;
}

static struct value *describe(struct arena *arena, const struct e2b_sandbox *sandbox,
                              const struct listed *entry)
{
    struct value *about = value_new(arena, VALUE_MAP);
    const char *path = given_absolute(arena, entry->path);
    value_set_str(about, "name", path_name(path));
    value_set_str(about, "path", path);
    value_set_str(about, "type", entry->is_folder ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE");
    value_set_str(about, "size", arena_printf(arena, "%" PRId64, entry->size));
    value_set_int(about, "mode", entry->is_folder ? 0755 : 0644);
    value_set_str(about, "permissions", entry->is_folder ? "drwxr-xr-x" : "-rw-r--r--");
    value_set_str(about, "owner", "user");
    value_set_str(about, "group", "user");
    value_set_str(
        about, "modifiedTime",
        times_write(arena, entry->modified_ms ? entry->modified_ms : sandbox->started_ms));
    return about;
}

static const struct listed *find(struct http_request *request, const struct e2b_sandbox *sandbox,
                                 const char *path, struct listing *listing)
{
    if (listing_fetch(request, sandbox->conversation, GIVEN_HOME, listing) < 0)
        return NULL;
    return listing_find(request, listing, path);
}

static int answer_entry(struct http_request *request, const struct e2b_sandbox *sandbox,
                        const struct listed *entry)
{
    if (!entry)
        return -1;
    struct value *answer = value_new(request->arena, VALUE_MAP);
    value_set(answer, "entry", describe(request->arena, sandbox, entry));
    return answer_json(request, 200, answer);
}

int filesystem_stat(struct http_request *request)
{
    struct path_call call;
    struct listing listing;
    if (open_call(request, "path", &call) < 0)
        return -1;
    return answer_entry(request, call.sandbox, find(request, call.sandbox, call.path, &listing));
}

static int64_t depth_of(const char *path)
{
    int64_t depth = 1;
    for (; *path; path++)
        depth += *path == '/';
    return depth;
}

int filesystem_list(struct http_request *request)
{
    struct path_call call;
    struct listing listing;
    int64_t depth = 1;
    if (open_call(request, "path", &call) < 0 ||
        given_number(request, call.body, "depth", 0, UINT32_MAX, &depth) < 0)
        return -1;
    const struct listed *folder = find(request, call.sandbox, call.path, &listing);
    if (!folder)
        return -1;
    if (!folder->is_folder)
        return REFUSE(request, "invalid_path", "%s is a file, not a folder",
                      given_absolute(request->arena, call.path));
    struct value *answer = value_new(request->arena, VALUE_MAP);
    struct value *entries = value_set_new(answer, "entries", VALUE_LIST);
    for (size_t i = 0; i < listing.count; i++) {
        const char *below = listing_below(&listing.entries[i], folder->path);
        if (below && depth_of(below) <= max_of(depth, 1))
            value_push(entries, describe(request->arena, call.sandbox, &listing.entries[i]));
    }
    return answer_json(request, 200, answer);
}

static struct value *change_path(struct http_request *request, const struct path_call *call,
                                 const char *op)
{
    struct value *job = jobs_new(request, op, call->sandbox->conversation);
    value_set_str(job, "path", call->path);
    return sandbox_change(request, call->sandbox, job);
}

/* The SDKs take `already_exists` to mean that the folder is there. */
int filesystem_make_folder(struct http_request *request)
{
    struct path_call call;
    if (open_call(request, "path", &call) < 0)
        return -1;
    const struct value *result = *call.path ? change_path(request, &call, "mkdir") : NULL;
    if (*call.path && !result) {
        if (same(request->fault.code, "already_exists"))
            request->fault.code = "invalid_path";
        return -1;
    }
    if (!value_get_bool(result, "created", false))
        return REFUSE(request, "already_exists", "the folder exists already");
    return answer_entry(request, call.sandbox, &(struct listed){call.path, true, 0, wall_ms()});
}

int filesystem_move(struct http_request *request)
{
    struct path_call call;
    struct listing listing;
    const char *destination = open_call(request, "source", &call) < 0
                                  ? NULL
                                  : given_path(request, call.body, "destination");
    if (!destination)
        return -1;
    if (!*call.path || !*destination)
        return REFUSE(request, "invalid_path", "both paths must lie beneath " GIVEN_HOME);
    struct value *job = jobs_new(request, "move", call.sandbox->conversation);
    value_set_str(job, "source", call.path);
    value_set_str(job, "destination", destination);
    value_set_bool(job, "overwrite", true);
    if (!sandbox_change(request, call.sandbox, job))
        return -1;
    return answer_entry(request, call.sandbox, find(request, call.sandbox, destination, &listing));
}

/* As with E2B, removing what is not there succeeds. */
int filesystem_remove(struct http_request *request)
{
    struct path_call call;
    if (open_call(request, "path", &call) < 0)
        return -1;
    if (!*call.path)
        return REFUSE(request, "invalid_path", GIVEN_HOME " itself cannot be removed");
    if (!change_path(request, &call, "delete") && !same(request->fault.code, "not_found"))
        return -1;
    return answer_json(request, 200, value_new(request->arena, VALUE_MAP));
}
