#include "ops/command/gateway/e2b/control.h"

#include <microhttpd.h>

#include "common/protocol/operations.h"
#include "ops/command/gateway/e2b/credentials.h"
#include "ops/command/gateway/e2b/errors.h"
#include "ops/command/gateway/e2b/given.h"
#include "ops/command/gateway/e2b/sandbox.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/pool/jobs.h"

enum { USUAL_TIMEOUT_S = 300, MOST_TIMEOUT_S = 30 * 86400, LEAST_MEMORY_MB = 16 };

#define USUAL_TEMPLATE "code-interpreter-v1"
#define NO_INTERNET "the internet is not supported, since a sandbox has no network"
#define NO_PORTS "ports are not supported, since a sandbox has no network"

/* What a creation may ask for that we do not have. */
static const struct {
    const char *within, *name, *refusal;
} lacks[] = {
    {NULL, "autoPause",
     "pausing is not supported; an idle sandbox holds no memory, so give it a longer timeout"},
    {NULL, "mcp", "MCP servers are not supported within a sandbox"},
    {NULL, "iam", "workload identities are not supported"},
    {NULL, "volumeMounts", "volumes are not supported"},
    {"network", "allowOut", NO_INTERNET},
    {"network", "rules", NO_INTERNET},
    {"network", "egressProxy", NO_INTERNET},
    {"network", "dnsServers", NO_INTERNET},
    {"network", "allowPublicTraffic", NO_PORTS},
    {"network", "exposeLocalhostPorts", NO_PORTS},
    {"network", "httpsPorts", NO_PORTS},
};

static int check_wishes(struct http_request *request, const struct value *body)
{
    for (size_t i = 0; i < COUNT_OF(lacks); i++) {
        const struct value *from = lacks[i].within ? value_get(body, lacks[i].within) : body;
        if (value_count(value_get(from, lacks[i].name)) ||
            value_get_bool(from, lacks[i].name, false))
            return UNSUPPORTED(request, "%s", lacks[i].refusal);
    }
    /* The older clients, whose route has no version, send this unasked. */
    if (starts_with(request->path, "/v2/") && value_get_bool(body, "allow_internet_access", false))
        return UNSUPPORTED(request, NO_INTERNET);
    if (value_get_int(body, "cpuCount", 1) != 1)
        return UNSUPPORTED(request, "choosing the number of CPUs is not supported");
    const char *template = value_get_str(body, "templateID");
    if (template && !same(template, USUAL_TEMPLATE) && !same(template, "base"))
        return UNSUPPORTED(request, "templates are not supported; leave the template out, and the "
                                    "sandbox has the libraries of this pool's image");
    return 0;
}

/* What every run would be refused for is refused now. */
static int check_variables(struct http_request *request, struct value *variables)
{
    struct value *fields = value_new(request->arena, VALUE_MAP);
    value_set_str(fields, "path", "program");
    value_set(fields, "env", variables);
    return operations_find("run")->check(fields, &request->fault);
}

static int read_end(struct http_request *request, const struct value *body, int64_t *ends_ms)
{
    int64_t timeout_s = USUAL_TIMEOUT_S;
    if (given_number(request, body, "timeout", 0, MOST_TIMEOUT_S, &timeout_s) < 0)
        return -1;
    *ends_ms = wall_ms() + timeout_s * 1000;
    return 0;
}

static int read_sizes(struct http_request *request, const struct value *body,
                      struct e2b_sandbox *sandbox)
{
    const struct value *limits = value_get(
        jobs_require(request, jobs_new(request, "capabilities", sandbox->record)), "limits");
    if (!limits)
        return -1;
    sandbox->memory_mb = value_get_int(limits, "memory_mb", 0);
    sandbox->disk_mb = value_get_int(limits, "workspace_mb", 0);
    return given_number(request, body, "memoryMB", LEAST_MEMORY_MB,
                        value_get_int(limits, "max_memory_mb", sandbox->memory_mb),
                        &sandbox->memory_mb);
}

static struct e2b_sandbox *create(struct http_request *request, const char *id,
                                  const struct value *body)
{
    struct e2b_sandbox *sandbox = sandbox_new(request->arena, id);
    const char *template = value_get_str(body, "templateID");
    struct value *metadata = value_get(body, "metadata");
    sandbox->template = template ? template : USUAL_TEMPLATE;
    sandbox->metadata = metadata ? metadata : value_new(request->arena, VALUE_MAP);
    if (read_sizes(request, body, sandbox) < 0)
        return NULL;
    sandbox->started_ms = wall_ms();
    if (read_end(request, body, &sandbox->ends_ms) < 0 ||
        sandbox_create(request, sandbox, value_get(body, "envVars")) < 0)
        return NULL;
    return sandbox;
}

static int answer_with_tokens(struct http_request *request, unsigned status,
                              const struct e2b_sandbox *sandbox)
{
    if (!sandbox)
        return -1;
    struct value *about = sandbox_describe(request->arena, sandbox);
    const char *token = credentials_token(request, sandbox->id);
    value_set_str(about, "envdAccessToken", token);
    value_set_str(about, "trafficAccessToken", token);
    return answer_json(request, status, about);
}

int control_create(struct http_request *request)
{
    const struct value *body = request_json(request);
    if (!body || given_text(request, body, "templateID") < 0 || check_wishes(request, body) < 0 ||
        given_texts(request, body, "metadata") < 0 || given_texts(request, body, "envVars") < 0 ||
        check_variables(request, value_get(body, "envVars")) < 0)
        return -1;
    const char *id = credentials_new_id(request);
    if (request_header(request, "Idempotency-Key")) {
        const struct e2b_sandbox *earlier = sandbox_find(request, id);
        if (earlier || !same(request->fault.code, ERRORS_GONE))
            return answer_with_tokens(request, MHD_HTTP_CREATED, earlier);
    }
    return answer_with_tokens(request, MHD_HTTP_CREATED, create(request, id, body));
}

static struct e2b_sandbox *find_named(struct http_request *request)
{
    return sandbox_find(request, request_parameter(request, "id"));
}

/* Connecting never shortens a sandbox's life. */
int control_connect(struct http_request *request)
{
    int64_t ends_ms;
    const struct value *body = request_json(request);
    if (!body || read_end(request, body, &ends_ms) < 0)
        return -1;
    struct e2b_sandbox *sandbox = find_named(request);
    if (sandbox && ends_ms > sandbox->ends_ms && sandbox_set_end(request, sandbox, ends_ms) < 0)
        return -1;
    return answer_with_tokens(request, MHD_HTTP_OK, sandbox);
}

int control_describe(struct http_request *request)
{
    return answer_with_tokens(request, MHD_HTTP_OK, find_named(request));
}

int control_set_timeout(struct http_request *request)
{
    int64_t ends_ms;
    const struct value *body = request_json(request);
    if (!body || read_end(request, body, &ends_ms) < 0)
        return -1;
    if (!value_get(body, "timeout"))
        return REFUSE(request, "invalid_request", "timeout is needed, in seconds from now");
    struct e2b_sandbox *sandbox = find_named(request);
    if (!sandbox || sandbox_set_end(request, sandbox, ends_ms) < 0)
        return -1;
    return answer_bytes(request, MHD_HTTP_NO_CONTENT, NULL, NULL, 0);
}

int control_kill(struct http_request *request)
{
    const struct e2b_sandbox *sandbox = find_named(request);
    if (!sandbox || sandbox_erase(request, sandbox) < 0)
        return -1;
    return answer_bytes(request, MHD_HTTP_NO_CONTENT, NULL, NULL, 0);
}
