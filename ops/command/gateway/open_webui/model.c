#include "ops/command/gateway/open_webui/model.h"

#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/http/status.h"
#include "ops/command/gateway/open_webui/tools/arguments.h"
#include "ops/command/gateway/open_webui/tools/outcome.h"
#include "ops/command/gateway/open_webui/tools/tool_set.h"
#include "ops/command/gateway/open_webui/workspace.h"
#include "ops/command/gateway/pool/jobs.h"

static struct value *ask_for_facts(struct http_request *request)
{
    return jobs_require(request, jobs_new(request, "capabilities", "open-webui"));
}

int model_describe_tools(struct http_request *request)
{
    const struct value *facts = ask_for_facts(request);
    return facts ? answer_json(request, 200, tool_set_document(request->arena, facts)) : -1;
}

int model_give_prompt(struct http_request *request)
{
    struct value *facts = ask_for_facts(request);
    if (!facts)
        return -1;
    /* Open WebUI also asks without a user, for a prompt to fall back on. */
    if (request->user)
        value_set_bool(facts, workspace_context(request) ? "per_chat" : "per_user", true);
    struct value *answer = value_new(request->arena, VALUE_MAP);
    value_set_str(answer, "prompt", tool_set_prompt(request->arena, facts));
    return answer_json(request, 200, answer);
}

/* After a write or an edit, Open WebUI reloads the file that `path` names. */
static void add_file_facts(struct http_request *request, struct value *told,
                           const struct value *job)
{
    const char *op = value_get_str(job, "op");
    bool is_change = same(op, "write") || same(op, "edit");
    const char *path = is_change ? workspace_path(request, job, "path") : NULL;
    if (!path)
        return;
    value_merge(told, workspace_about(request, path));
    if (same(op, "write"))
        value_set_int(told, "size", (int64_t)value_get(job, "text")->size);
}

int model_call_tool(struct http_request *request)
{
    const struct value *tool =
        tool_set_find(arena_printf(request->arena, "/%s", request_parameter(request, "route")));
    if (!tool)
        return REFUSE(request, "not_found", "sandpool has no such tool or route.");
    struct value *job = workspace_job(request, value_get_str(tool, "op"));
    const struct value *given = job ? request_json(request) : NULL;
    const struct value *fields =
        given ? arguments_to_fields(request->arena, tool, given, &request->fault) : NULL;
    if (!fields)
        return -1;
    value_merge(job, fields);
    const struct value *result = jobs_call(request, job);
    if (!result || status_of_result(result) != 200)
        return jobs_check(request, result);
    struct value *told = outcome_describe(request->arena, job, result);
    add_file_facts(request, told, job);
    return answer_json(request, 200, told);
}
