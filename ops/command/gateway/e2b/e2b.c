#include "ops/command/gateway/e2b/e2b.h"

#include "ops/command/gateway/e2b/commands.h"
#include "ops/command/gateway/e2b/contexts.h"
#include "ops/command/gateway/e2b/control.h"
#include "ops/command/gateway/e2b/credentials.h"
#include "ops/command/gateway/e2b/errors.h"
#include "ops/command/gateway/e2b/execute.h"
#include "ops/command/gateway/e2b/filesystem.h"
#include "ops/command/gateway/e2b/sandbox.h"
#include "ops/command/gateway/e2b/search.h"
#include "ops/command/gateway/e2b/transfers.h"
#include "ops/command/gateway/http/answer.h"

#define FILESYSTEM "/filesystem.Filesystem/"
#define PROCESS "/process.Process/"

static int refuse_control(struct http_request *request)
{
    return UNSUPPORTED(
        request, "pausing, snapshots, forks, templates, volumes, secrets, metrics, logs and "
                 "networks are not supported; a sandbox can be created, connected to, listed, "
                 "given a timeout and killed");
}

static int refuse_watching(struct http_request *request)
{
    return UNSUPPORTED(request, "watching a folder is not supported; list it again instead");
}

static int refuse_process(struct http_request *request)
{
    return UNSUPPORTED(request, "background commands, terminals and live input are not supported; "
                                "run the command in the foreground");
}

static int get_health(struct http_request *request)
{
    return sandbox_enter(request) ? answer_bytes(request, 204, NULL, NULL, 0) : -1;
}

static const struct gateway_route control_routes[] = {
    {"POST", "/v2/sandboxes", control_create},
    {"POST", "/sandboxes", control_create},
    {"GET", "/v2/sandboxes", search_sandboxes},
    {"POST", "/v2/sandboxes/{id}/connect", control_connect},
    {"POST", "/sandboxes/{id}/connect", control_connect},
    {"POST", "/sandboxes/{id}/timeout", control_set_timeout},
    {"GET", "/sandboxes/{id}", control_describe},
    {"DELETE", "/sandboxes/{id}", control_kill},
    {"GET", "/sandboxes/{id}/{action}", refuse_control},
    {"POST", "/sandboxes/{id}/{action}", refuse_control},
    {"PUT", "/sandboxes/{id}/{action}", refuse_control},
    {"GET", "/snapshots", refuse_control},
    {"POST", "/v3/templates", refuse_control},
    {"GET", "/templates/{rest...}", refuse_control},
    {"DELETE", "/templates/{rest...}", refuse_control},
    {"GET", "/volumes", refuse_control},
    {"POST", "/volumes", refuse_control},
    {"GET", "/secrets", refuse_control},
    {"POST", "/secrets", refuse_control},
    {NULL},
};

static const struct gateway_route sandbox_routes[] = {
    {"GET", "/health", get_health},
    {"POST", "/execute", execute_code},
    {"POST", "/contexts", contexts_create},
    {"GET", "/contexts", contexts_list},
    {"POST", "/contexts/{id}/restart", contexts_restart},
    {"DELETE", "/contexts/{id}", contexts_remove},
    {"GET", "/files", transfers_read},
    {"POST", "/files", transfers_write},
    {"POST", FILESYSTEM "Stat", filesystem_stat},
    {"POST", FILESYSTEM "ListDir", filesystem_list},
    {"POST", FILESYSTEM "MakeDir", filesystem_make_folder},
    {"POST", FILESYSTEM "Move", filesystem_move},
    {"POST", FILESYSTEM "Remove", filesystem_remove},
    {"POST", FILESYSTEM "{other}", refuse_watching},
    {"POST", PROCESS "Start", commands_start},
    {"POST", PROCESS "SendSignal", commands_kill},
    {"POST", PROCESS "{other}", refuse_process},
    {NULL},
};

const struct gateway_api e2b_control_api = {
    .prefixes = {""},
    .routes = control_routes,
    .authenticate = credentials_accept_key,
    .refuse = errors_answer_control,
};

const struct gateway_api e2b_sandbox_api = {
    .prefixes = {""},
    .routes = sandbox_routes,
    .authenticate = credentials_accept_token,
    .refuse = errors_answer_sandbox,
};
