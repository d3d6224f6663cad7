#include "ops/command/gateway/e2b/credentials.h"

#include <string.h>

#include "common/base/digest.h"
#include "ops/command/gateway/e2b/errors.h"
#include "ops/command/gateway/http/api.h"
#include "ops/command/gateway/http/keys.h"

#define CODE_PORT "49999"
#define FILES_PORT "49983"

static const char *key_of(const struct http_request *request)
{
    return request_header(request, "X-API-Key");
}

static const char *sealed_text(struct http_request *request, const char *id)
{
    return arena_printf(request->arena, "e2b sandbox %s", id);
}

int credentials_accept_key(struct http_request *request)
{
    return api_accept_key(request, key_of(request));
}

int credentials_accept_token(struct http_request *request)
{
    const char *id = credentials_sandbox(request);
    const char *port = request_header(request, "E2b-Sandbox-Port");
    const char *token = request_header(request, "X-Access-Token");
    /* The routes of contexts get it only under this name. */
    token = token ? token : request_header(request, "E2B-Traffic-Access-Token");
    if (!id || !token)
        return REFUSE(request, "unauthorized",
                      "a sandbox's id and token are needed, as E2b-Sandbox-Id and X-Access-Token; "
                      "signed download and upload URLs are not supported");
    request->tenant = keys_tenant_of_seal(request->arena, token, sealed_text(request, id));
    if (!request->tenant)
        return REFUSE(request, "unauthorized",
                      "the token is not this sandbox's, or the key that got it has been withdrawn");
    if (port && !same(port, CODE_PORT) && !same(port, FILES_PORT))
        return UNSUPPORTED(request, "ports are not supported, since a sandbox has no network");
    return 0;
}

const char *credentials_token(struct http_request *request, const char *id)
{
    return keys_seal(request->arena, key_of(request), sealed_text(request, id));
}

const char *credentials_new_id(struct http_request *request)
{
    const char *given = request_header(request, "Idempotency-Key");
    if (!given || !*given) {
        char *id = arena_alloc(request->arena, TOKEN_SIZE);
        digest_token(id);
        return id;
    }
    const char *seal = keys_seal(request->arena, key_of(request),
                                 arena_printf(request->arena, "e2b creation %s", given));
    return seal + strlen(seal) - (TOKEN_SIZE - 1);
}

bool credentials_is_id(const char *text)
{
    return strspn(text, "0123456789abcdef") == TOKEN_SIZE - 1 && !text[TOKEN_SIZE - 1];
}

const char *credentials_sandbox(const struct http_request *request)
{
    return request_header(request, "E2b-Sandbox-Id");
}
