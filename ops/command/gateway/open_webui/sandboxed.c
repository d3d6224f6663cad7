#include "ops/command/gateway/open_webui/sandboxed.h"

#include <string.h>

#include "common/base/assets.h"
#include "common/base/digest.h"
#include "common/base/json.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/open_webui/workspace.h"
#include "ops/command/gateway/pool/jobs.h"

enum { MOST_OUTPUT_CHARS = 1000000 };

extern const struct asset open_webui_program_assets[];

static struct value *new_script_run(struct http_request *request, const char *script,
                                    const char *argument)
{
    struct value *job = workspace_job(request, "run");
    if (!job)
        return NULL;
    value_set_str(job, "language", "shell");
    value_set_str(job, "code", assets_find(open_webui_program_assets, script)->data);
    value_push_str(value_set_new(job, "args", VALUE_LIST), argument);
    value_set_bool(job, "commit", false);
    return job;
}

/* The program reads `input` and `other`, which a pool that hides files must therefore show. */
static struct value *new_run(struct http_request *request, const char *program,
                             const struct value *arguments, const char *input, const char *other)
{
    AUTO_BUFFER struct buffer json = {0};
    json_encode(&json, arguments);
    struct value *job = new_script_run(request, "start.sh", json.data);
    if (!job)
        return NULL;
    value_set_str(job, "stdin", assets_find(open_webui_program_assets, program)->data);
    value_set_int(value_set_new(job, "limits", VALUE_MAP), "output_chars", MOST_OUTPUT_CHARS);
    struct value *inputs = value_set_new(job, "inputs", VALUE_LIST);
    if (*input)
        value_push_str(inputs, input);
    if (other)
        value_push_str(inputs, other);
    return job;
}

static const char *last_line(struct arena *arena, const char *text)
{
    size_t size = strlen(text);
    while (size && text[size - 1] == '\n')
        size--;
    const char *before = memrchr(text, '\n', size), *start = before ? before + 1 : text;
    return arena_copy(arena, start, size - (size_t)(start - text));
}

/* A program that gives up says why in the last line of its standard error. */
static const struct value *call(struct http_request *request, const struct value *job)
{
    const struct value *result = job ? jobs_call(request, job) : NULL;
    if (value_get_int(result, "exit_code", 0) == 0)
        return jobs_check(request, result) < 0 ? NULL : result;
    fault_format(&request->fault, "invalid_request", "%s",
                 last_line(request->arena, value_get_str(result, "stderr")));
    return NULL;
}

static int answer_output(struct http_request *request, const struct value *result,
                         const char *too_long)
{
    if (value_get_bool(result, "stdout_truncated", false))
        return REFUSE(request, "too_large", "%s", too_long);
    const char *output = value_get_str(result, "stdout");
    return answer_bytes(request, 200, "application/json", output, strlen(output));
}

int sandboxed_matches(struct http_request *request)
{
    const char *folder = workspace_folder(request, request->query, "path");
    const char *query = request_query(request, "query");
    int64_t offset = value_get_int(request->query, "offset", 0);
    if (!folder)
        return -1;
    if (!query || !*query || offset < 0)
        return REFUSE(request, "invalid_request", "Give a query, and an offset of 0 or more.");
    struct value *arguments = workspace_about(request, folder);
    value_set_str(arguments, "query", query);
    value_set_bool(arguments, "show_hidden", same(request_query(request, "show_hidden"), "true"));
    value_set_int(arguments, "offset", offset);
    const struct value *result =
        call(request, new_run(request, "matches.py", arguments, folder, NULL));
    if (!result)
        return -1;
    if (!*folder && value_count(value_get(result, "hidden")))
        return REFUSE(request, "too_large",
                      "There are more files than this pool lets a search see. Search in a folder.");
    return answer_output(request, result, "The matches are more than this pool can return.");
}

int sandboxed_compare(struct http_request *request)
{
    const struct value *body = request_json(request);
    const char *original = body ? workspace_path(request, body, "original") : NULL;
    const char *revised = original ? workspace_path(request, body, "revised") : NULL;
    if (!revised)
        return -1;
    struct value *arguments = value_new(request->arena, VALUE_MAP);
    value_set_str(arguments, "original", workspace_absolute(request, original));
    value_set_str(arguments, "revised", workspace_absolute(request, revised));
    value_set_bool(arguments, "ignore_whitespace",
                   value_get_bool(body, "ignore_whitespace", false));
    const struct value *result =
        call(request, new_run(request, "documents.py", arguments, original, revised));
    return result ? answer_output(request, result, "The files have too many differences to show.")
                  : -1;
}

/* The bytes of the file `name` that the run writes, or NULL. */
static const struct value *call_for_file(struct http_request *request, struct value *job,
                                         const char *name)
{
    if (job)
        value_set_bool(job, "return_files", true);
    const struct value *files = value_get(call(request, job), "files");
    for (size_t i = 0; i < value_count(files); i++)
        if (same(value_get_str(value_at(files, i), "path"), name))
            return value_get(value_at(files, i), "data");
    return NULL;
}

const struct value *sandboxed_preview(struct http_request *request, const char *path)
{
    char name[TOKEN_SIZE];
    digest_token(name);
    struct value *arguments = workspace_about(request, path);
    value_set_str(arguments, "target", workspace_absolute(request, name));
    return call_for_file(request, new_run(request, "documents.py", arguments, path, NULL), name);
}

bool sandboxed_join(struct http_request *request, int64_t revision, const struct buffer *paths,
                    struct buffer *out)
{
    /* The result must not stay until the request ends, which may join a whole workspace. */
    AUTO_ARENA struct arena brief = {0};
    struct arena *lasting = request->arena;
    request->arena = &brief;
    char name[TOKEN_SIZE];
    digest_token(name);
    struct value *job = new_script_run(request, "join.sh", name);
    if (job) {
        value_set_int(job, "revision", revision);
        value_set(job, "stdin", value_new_bin(&brief, paths->data, paths->size));
    }
    const struct value *joined = call_for_file(request, job, name);
    request->arena = lasting;
    if (joined)
        buffer_add(out, joined->bytes, joined->size);
    return joined;
}
