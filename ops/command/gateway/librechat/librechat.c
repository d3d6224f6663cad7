#include "ops/command/gateway/librechat/librechat.h"

#include "ops/command/gateway/librechat/exec.h"
#include "ops/command/gateway/librechat/files.h"
#include "ops/command/gateway/librechat/identity.h"
#include "ops/command/gateway/librechat/receive.h"
#include "ops/command/gateway/librechat/refusal.h"

/* LibreChat knows this code, and tells the model not to try again. */
static int refuse_programmatic(struct http_request *request)
{
    return REFUSE(request, "unsupported_capability",
                  "a program cannot call the assistant's other tools here");
}

static const struct gateway_route routes[] = {
    {"POST", "/exec", exec_handle},
    {"POST", "/exec/programmatic", refuse_programmatic},
    {"POST", "/exec/programmatic/cancel", refuse_programmatic},
    {"POST", "/upload", receive_one},
    {"POST", "/upload/batch", receive_batch},
    {"GET", "/download/{session}/{file}", files_download},
    {"GET", "/sessions/{session}/objects/{file}", files_describe},
    {"DELETE", "/sessions/{session}/objects/{file}", files_delete},
    {"GET", "/files/{session}", files_list},
    {"DELETE", "/files/{session}/{file}", files_delete},
    {NULL},
};

const struct gateway_api librechat_api = {
    .prefixes = {"/librechat/v1", "/librechat/k/{key}/v1"},
    .routes = routes,
    .authenticate = identity_establish,
    .refuse = refusal_answer,
};
