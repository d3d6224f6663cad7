#include "ops/command/gateway/e2b/contexts.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/digest.h"
#include "ops/command/gateway/e2b/errors.h"
#include "ops/command/gateway/e2b/foreground.h"
#include "ops/command/gateway/e2b/given.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/pool/jobs.h"

enum { MOST_CONTEXTS = 100 };

#define FOLDER "contexts/"

bool contexts_is_python(const char *language)
{
    return !language || !strcasecmp(language, "python") || !strcasecmp(language, "python3") ||
           !strcasecmp(language, "py");
}

static const char *file_of(struct http_request *request, const char *id)
{
    return arena_printf(request->arena, FOLDER "%s", id);
}

static int check_known(struct http_request *request, const struct e2b_sandbox *sandbox,
                       const char *id)
{
    if (same(id, CONTEXTS_USUAL) || sandbox_stored_size(sandbox, file_of(request, id)) >= 0)
        return 0;
    return REFUSE(request, "not_found", "this sandbox has no such context");
}

const char *contexts_folder(struct http_request *request, const struct e2b_sandbox *sandbox,
                            const char *id)
{
    if (same(id, CONTEXTS_USUAL))
        return "";
    const struct value *context = check_known(request, sandbox, id) < 0
                                      ? NULL
                                      : sandbox_load(request, sandbox, file_of(request, id));
    return context ? given_path(request, context, "cwd") : NULL;
}

static struct value *describe(struct arena *arena, const char *id, const char *folder)
{
    struct value *context = value_new(arena, VALUE_MAP);
    value_set_str(context, "id", id);
    value_set_str(context, "language", "python");
    value_set_str(context, "cwd", given_absolute(arena, folder));
    return context;
}

static int make_folder(struct http_request *request, const struct e2b_sandbox *sandbox,
                       const char *folder)
{
    struct value *job = jobs_new(request, "mkdir", sandbox->conversation);
    value_set_str(job, "path", folder);
    return foreground_await(request, sandbox) == 0 && sandbox_change(request, sandbox, job) ? 0
                                                                                            : -1;
}

int contexts_create(struct http_request *request)
{
    const struct value *body = request_json(request);
    if (!body || given_text(request, body, "language") < 0)
        return -1;
    if (!contexts_is_python(value_get_str(body, "language")))
        return UNSUPPORTED(
            request, "contexts are not supported in other languages than Python, since only its "
                     "variables last; give the language with each piece of code instead");
    const char *folder = given_path(request, body, "cwd");
    const struct e2b_sandbox *sandbox = folder ? sandbox_enter(request) : NULL;
    if (!sandbox)
        return -1;
    /* The record's one other file stands for the usual context. */
    if (value_count(sandbox->files) >= MOST_CONTEXTS)
        return REFUSE(request, "quota_exceeded", "a sandbox may have %d contexts; remove one first",
                      MOST_CONTEXTS);
    char token[TOKEN_SIZE];
    digest_token(token);
    /* The time makes their files sort from oldest to newest. */
    const char *id = arena_printf(request->arena, "%012" PRIx64 "%.12s", wall_ms(), token);
    const struct value *context = describe(request->arena, id, folder);
    if ((*folder && make_folder(request, sandbox, folder) < 0) ||
        sandbox_store(request, sandbox, file_of(request, id), context) < 0)
        return -1;
    return answer_json(request, 200, context);
}

int contexts_list(struct http_request *request)
{
    const struct e2b_sandbox *sandbox = sandbox_enter(request);
    if (!sandbox)
        return -1;
    struct value *contexts = value_new(request->arena, VALUE_LIST);
    value_push(contexts, describe(request->arena, CONTEXTS_USUAL, ""));
    for (size_t i = 0; i < value_count(sandbox->files); i++) {
        const char *path = value_get_str(value_at(sandbox->files, i), "path");
        if (!starts_with(path, FOLDER))
            continue;
        struct value *context = sandbox_load(request, sandbox, path);
        if (context)
            value_push(contexts, context);
        else if (!same(request->fault.code, "not_found"))
            return -1;
    }
    return answer_json(request, 200, contexts);
}

/* Returns the sandbox, or NULL. */
static const struct e2b_sandbox *forget_variables(struct http_request *request, const char *id)
{
    const struct e2b_sandbox *sandbox = foreground_enter(request);
    if (!sandbox || check_known(request, sandbox, id) < 0)
        return NULL;
    struct value *job = jobs_new(request, "forget", sandbox->conversation);
    value_set_str(job, "context", id);
    return sandbox_change(request, sandbox, job) ? sandbox : NULL;
}

static int answer_done(struct http_request *request)
{
    return answer_json(request, 200, value_new(request->arena, VALUE_MAP));
}

int contexts_restart(struct http_request *request)
{
    return forget_variables(request, request_parameter(request, "id")) ? answer_done(request) : -1;
}

/* The usual context stays, without its variables. */
int contexts_remove(struct http_request *request)
{
    const char *id = request_parameter(request, "id");
    const struct e2b_sandbox *sandbox = forget_variables(request, id);
    if (!sandbox)
        return -1;
    struct value *job = jobs_new(request, "delete", sandbox->record);
    value_set_str(job, "path", file_of(request, id));
    return same(id, CONTEXTS_USUAL) || jobs_require(request, job) ? answer_done(request) : -1;
}
