#include "ops/command/gateway/open_webui/open_webui.h"

#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/open_webui/archive.h"
#include "ops/command/gateway/open_webui/contents.h"
#include "ops/command/gateway/open_webui/folders.h"
#include "ops/command/gateway/open_webui/model.h"
#include "ops/command/gateway/open_webui/sandboxed.h"
#include "ops/command/gateway/open_webui/workspace.h"

static int authenticate(struct http_request *request)
{
    workspace_identify(request);
    return api_accept_bearer(request);
}

static void refuse(struct http_request *request, unsigned status)
{
    struct value *body = value_new(request->arena, VALUE_MAP);
    value_set_str(body, "detail", request->fault.message);
    answer_json(request, same(request->fault.code, "not_text") ? 415 : status, body);
}

static int give_features(struct http_request *request)
{
    struct value *answer = value_new(request->arena, VALUE_MAP);
    struct value *features = value_set_new(answer, "features", VALUE_MAP);
    value_set_bool(features, "terminal", false);
    value_set_bool(features, "notebooks", false);
    value_set_bool(features, "system", true);
    return answer_json(request, 200, answer);
}

static int list_nothing(struct http_request *request)
{
    return answer_json(request, 200, value_new(request->arena, VALUE_LIST));
}

/* The file browser asks for them every few seconds. */
static int list_no_ports(struct http_request *request)
{
    struct value *answer = value_new(request->arena, VALUE_MAP);
    value_set_new(answer, "ports", VALUE_LIST);
    return answer_json(request, 200, answer);
}

static int refuse_policies(struct http_request *request)
{
    return REFUSE(request, "not_found",
                  "sandpool has no policies, because its limits are settings of the pool. "
                  "Empty the field Policy ID, under Orchestrator.");
}

/* Open WebUI's form offers a workspace for each chat only to a server that lists policies. */
static int list_policies(struct http_request *request)
{
    return workspace_has_per_chat_url(request) ? list_nothing(request) : refuse_policies(request);
}

static int refuse_notebooks(struct http_request *request)
{
    return REFUSE(request, "not_found",
                  "sandpool cannot run a notebook's cells. Ask the model to run the code.");
}

static int refuse_processes(struct http_request *request)
{
    return REFUSE(request, "not_found",
                  "sandpool has no interactive shell, background processes or ports, because "
                  "nothing outlives a run.");
}

static int refuse_the_rest(struct http_request *request)
{
    return REFUSE(request, "not_found", "sandpool does not have this route of Open Terminal.");
}

static const struct gateway_route routes[] = {
    {"GET", "/openapi.json", model_describe_tools},
    {"GET", "/system", model_give_prompt},
    {"GET", "/api/config", give_features},
    {"GET", "/api/v1/policies", list_policies},
    {"GET", "/skills", list_nothing},
    {"GET", "/ports", list_no_ports},

    {"GET", "/files/cwd", folders_get_cwd},
    {"POST", "/files/cwd", folders_set_cwd},
    {"GET", "/files/list", folders_list},
    {"GET", "/files/search", folders_search},
    {"POST", "/files/mkdir", folders_make},
    {"POST", "/files/move", folders_move},
    {"DELETE", "/files/delete", folders_delete},
    {"POST", "/files/upload", contents_upload},
    {"GET", "/files/view", contents_view},
    {"GET", "/files/read", contents_read},
    {"GET", "/files/serve/{path...}", contents_serve},
    {"GET", "/files/display", contents_display},
    {"POST", "/files/archive", archive_answer},
    {"GET", "/files/matches", sandboxed_matches},
    {"POST", "/files/compare", sandboxed_compare},

    {"GET", "/api/v1/policies/{rest...}", refuse_policies},
    {"PUT", "/api/v1/policies/{rest...}", refuse_policies},
    {"GET", "/p/{rest...}", refuse_policies},
    {"POST", "/notebooks", refuse_notebooks},
    {"GET", "/execute", refuse_processes},
    {"GET", "/proxy/{rest...}", refuse_processes},
    {"POST", "/api/terminals", refuse_processes},

    {"POST", "/{route...}", model_call_tool},
    {"GET", "/{rest...}", refuse_the_rest},
    {"PUT", "/{rest...}", refuse_the_rest},
    {"DELETE", "/{rest...}", refuse_the_rest},
    {0},
};

const struct gateway_api open_webui_api = {
    .prefixes = {WORKSPACE_PER_CHAT_PREFIX, "/open-webui"},
    .routes = routes,
    .authenticate = authenticate,
    .refuse = refuse,
};
