#include "ops/command/gateway/librechat/identity.h"

#include <string.h>

#include "common/base/base64.h"
#include "common/base/digest.h"
#include "common/protocol/job.h"
#include "common/protocol/wire.h"
#include "ops/command/gateway/http/api.h"
#include "ops/command/gateway/http/keys.h"

/* LibreChat makes none that lasts longer. */
enum { LONGEST_TOKEN_S = 300 };

/* Both are empty under a key, and neither is under a token. */
struct identity {
    const char *organisation, *user;
};

/* A key in a URL's user part arrives as `KEY` from the tools, and as `KEY:` with files. */
static const char *key_in_basic(struct arena *arena, const char *encoded)
{
    size_t size = 0;
    const char *pair = base64_decode(arena, encoded, strlen(encoded), BASE64_STANDARD, &size);
    if (!pair || strlen(pair) != size)
        return "";
    return arena_copy(arena, pair, size && pair[size - 1] == ':' ? size - 1 : size);
}

static int accept_token(struct http_request *request, const struct jwt *token)
{
    struct jwt_rules rules = {"librechat", "codeapi", wall_ms() / 1000, LONGEST_TOKEN_S};
    request->tenant = keys_tenant_of_token(request->arena, token);
    if (!request->tenant)
        return REFUSE(request, "unauthorized",
                      "no jwt: line of the keys file has the token's signer");
    if (jwt_check_claims(token, &rules, &request->fault) < 0)
        return -1;
    const char *user = jwt_claim(token, "sub"), *organisation = jwt_claim(token, "tenant_id");
    if (!user)
        return REFUSE(request, "unauthorized", "the token names no user in sub");
    if (!organisation && value_get(token->claims, "tenant_id"))
        return REFUSE(request, "unauthorized", "the token's tenant_id must be text");
    *(struct identity *)request->context =
        (struct identity){organisation ? organisation : "legacy", user};
    request->user = job_is_name(user) ? user : NULL;
    return 0;
}

/* Returns the tenant, or NULL. */
static const char *accept_all(struct http_request *request)
{
    const char *basic = request_credentials(request, "Basic");
    const char *bearer = request_credentials(request, "Bearer");
    struct jwt token;
    bool has_token = bearer && jwt_parse(request->arena, bearer, &token);
    if (has_token && accept_token(request, &token) < 0)
        return NULL;
    const char *keys[] = {
        request_parameter(request, "key"),
        request_header(request, "x-api-key"),
        basic ? key_in_basic(request->arena, basic) : NULL,
        has_token ? NULL : bearer,
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *earlier = request->tenant;
        if (keys[i] && *keys[i] && api_accept_key(request, keys[i]) < 0)
            return NULL;
        if (earlier && !same(earlier, request->tenant)) {
            fault_format(&request->fault, "unauthorized",
                         "the request has credentials of two tenants");
            return NULL;
        }
    }
    if (!request->tenant)
        fault_format(
            &request->fault, "unauthorized",
            "no key was given; set LIBRECHAT_CODE_BASEURL to http://KEY@HOST:PORT/librechat/v1");
    return request->tenant;
}

int identity_establish(struct http_request *request)
{
    struct identity *identity = arena_alloc(request->arena, sizeof *identity);
    *identity = (struct identity){"", ""};
    request->context = identity;
    request->tenant = accept_all(request);
    return request->tenant ? 0 : -1;
}

const char *identity_conversation(struct http_request *request, enum identity_scope scope,
                                  const char *purpose, const char *name)
{
    const struct identity *identity = request->context;
    AUTO_BUFFER struct buffer parts = {0};
    wire_write_str(&parts, identity->organisation);
    wire_write_str(&parts, scope == IDENTITY_USER ? identity->user : "");
    wire_write_str(&parts, name);
    char hash[DIGEST_SIZE];
    digest_bytes(parts.data, parts.size, hash);
    return arena_printf(request->arena, "librechat-%s-%.40s", purpose, hash);
}
