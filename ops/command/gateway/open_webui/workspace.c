#include "ops/command/gateway/open_webui/workspace.h"

#include <string.h>

#include "common/base/digest.h"
#include "common/protocol/path.h"
#include "ops/command/gateway/pool/jobs.h"

enum { UUID_LENGTH = 36, HASH_DIGITS = 32 };

/*
 * An id such as a UUID stays as it is, so that an operator can find a user's workspaces. Any other
 * text is hashed. Neither form has a dot, and only a hash has an underscore.
 */
static const char *name_part(struct arena *arena, const char *prefix, const char *text)
{
    const char *id = starts_with(text, prefix) ? text + strlen(prefix) : "";
    size_t size = strspn(id, "0123456789-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (size && size <= UUID_LENGTH && !id[size])
        return id;
    char hash[DIGEST_SIZE];
    digest_bytes(text, strlen(text), hash);
    return arena_printf(arena, "_%.*s", HASH_DIGITS, hash);
}

static const char *filled_header(const struct http_request *request, const char *name)
{
    const char *text = request_header(request, name);
    return text && *text ? text : NULL;
}

void workspace_identify(struct http_request *request)
{
    const char *user = filled_header(request, "x-user-id");
    request->user = user ? name_part(request->arena, "", user) : NULL;
}

bool workspace_has_per_chat_url(const struct http_request *request)
{
    return path_within(request->path, WORKSPACE_PER_CHAT_PREFIX);
}

const char *workspace_context(const struct http_request *request)
{
    return filled_header(request, "x-terminal-context-id");
}

const char *workspace_name(struct http_request *request)
{
    const char *context = workspace_context(request);
    if (!request->user)
        fault_format(&request->fault, "invalid_request",
                     "The header X-User-Id is missing. An administrator must add this connection "
                     "in Open WebUI's admin settings; a user's own connection names no user.");
    else if (context)
        return arena_printf(request->arena, "open-webui.%s.%s", request->user,
                            name_part(request->arena, "chat:", context));
    else if (workspace_has_per_chat_url(request))
        fault_format(&request->fault, "invalid_request",
                     "This URL gives each chat a workspace, but Open WebUI named no chat. An "
                     "administrator must set the connection's Terminal Contexts to Per chat.");
    else
        return arena_printf(request->arena, "open-webui.%s", request->user);
    return NULL;
}

struct value *workspace_job(struct http_request *request, const char *op)
{
    const char *name = workspace_name(request);
    return name ? jobs_new(request, op, name) : NULL;
}

int workspace_list(struct http_request *request, struct listing *listing)
{
    const char *name = workspace_name(request);
    return name ? listing_fetch(request, name, PATH_WORKSPACE, listing) : -1;
}

static bool is_text(struct http_request *request, const struct value *given, const char *name)
{
    if (!value_is(given, VALUE_STR))
        fault_format(&request->fault, "invalid_request", "%s must be given, as a path.", name);
    return value_is(given, VALUE_STR);
}

const char *workspace_path(struct http_request *request, const struct value *from, const char *name)
{
    const struct value *given = value_get(from, name);
    if (!is_text(request, given, name))
        return NULL;
    return path_clean(request->arena, given->bytes, given->size, &request->fault);
}

/* Open WebUI asks for "/" until it has been told of the root. */
static bool is_top(const char *path)
{
    const char *inside = path[0] == '/' && path[1] ? path_in_workspace(path) : path;
    return inside && !inside[strspn(inside, "./")] && !strstr(inside, "..");
}

const char *workspace_clean_folder(struct http_request *request, const struct value *given,
                                   const char *name)
{
    if (!is_text(request, given, name))
        return NULL;
    if (strlen(given->bytes) == given->size && is_top(given->bytes))
        return "";
    return path_clean(request->arena, given->bytes, given->size, &request->fault);
}

const char *workspace_folder(struct http_request *request, const struct value *from,
                             const char *name)
{
    const struct value *given = value_get(from, name);
    return given ? workspace_clean_folder(request, given, name) : "";
}

const char *workspace_absolute(struct http_request *request, const char *path)
{
    return *path ? arena_printf(request->arena, PATH_WORKSPACE "/%s", path) : PATH_WORKSPACE;
}

struct value *workspace_about(struct http_request *request, const char *path)
{
    struct value *answer = value_new(request->arena, VALUE_MAP);
    value_set_str(answer, "path", workspace_absolute(request, path));
    return answer;
}
