#include "ops/command/gateway/http/api.h"

#include <string.h>

#include "common/base/log.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/http/keys.h"
#include "ops/command/gateway/http/status.h"
#include "ops/command/gateway/http/stream.h"
#include "ops/command/gateway/http/syntax.h"

struct route_search {
    const struct gateway_api *api; /* the route's, or else the one that the path is nearest to */
    const struct gateway_route *route;
    struct buffer methods; /* that the path has */
};

int api_accept_key(struct http_request *request, const char *key)
{
    request->tenant = key ? keys_tenant(request->arena, key) : NULL;
    if (!request->tenant)
        return REFUSE(request, "unauthorized", key ? "the key is not known" : "a key is needed");
    return 0;
}

int api_accept_bearer(struct http_request *request)
{
    const char *key = request_credentials(request, "Bearer");
    if (!key)
        return REFUSE(request, "unauthorized", "send a key, as `Authorization: Bearer KEY`");
    return api_accept_key(request, key);
}

struct value *api_refusal(struct http_request *request)
{
    struct value *body = value_new(request->arena, VALUE_MAP);
    struct value *error = value_set_new(body, "error", VALUE_MAP);
    value_set_str(error, "code", request->fault.code ? request->fault.code : "unavailable");
    value_set_str(error, "message", request->fault.message);
    return body;
}

void api_refuse(struct http_request *request, unsigned status)
{
    answer_json(request, status, api_refusal(request));
}

static bool matches(const char *pattern, const char *path, struct value *parameters)
{
    const char *rest = syntax_match(pattern, path, parameters);
    return rest && !*rest;
}

static void search_routes(struct route_search *search, const struct gateway_api *api,
                          const char *path, struct http_request *request)
{
    AUTO_ARENA struct arena scratch = {0};
    for (const struct gateway_route *route = api->routes; route->method; route++) {
        if (!matches(route->pattern, path, value_new(&scratch, VALUE_MAP)))
            continue;
        bool is_get = same(route->method, "GET");
        search->api = api;
        if (same(route->method, request->method) || (is_get && same(request->method, "HEAD"))) {
            search->route = route;
            syntax_match(route->pattern, path, request->parameters);
            return;
        }
        if (!strstr(buffer_text(&search->methods), route->method))
            buffer_printf(&search->methods, "%s%s%s", search->methods.size ? ", " : "",
                          route->method, is_get ? ", HEAD" : "");
    }
}

static void search_apis(struct route_search *search, const struct gateway_api *const *apis,
                        struct http_request *request)
{
    for (; *apis; apis++) {
        for (size_t i = 0; i < COUNT_OF((*apis)->prefixes) && (*apis)->prefixes[i]; i++) {
            request->parameters = value_new(request->arena, VALUE_MAP);
            const char *rest =
                syntax_match((*apis)->prefixes[i], request->path, request->parameters);
            if (!rest)
                continue;
            if (rest != request->path)
                search->api = *apis;
            search_routes(search, *apis, rest, request);
            if (search->route)
                return;
        }
    }
}

static int decode_texts(struct http_request *request, struct value **map)
{
    struct arena *arena = request->arena;
    struct value *decoded = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i < value_count(*map); i++) {
        const char *key = value_key_at(*map, i), *text = value_str(value_at(*map, i));
        key = syntax_decode(arena, key, strlen(key));
        text = syntax_decode(arena, text, strlen(text));
        if (!key || !text)
            return REFUSE(request, "invalid_request",
                          "the URL must be UTF-8 without NUL, and a %% in it is written %%25");
        value_add_pair(decoded, value_new_str(arena, key), value_new_str(arena, text));
    }
    *map = decoded;
    return 0;
}

static size_t count_headers(const struct http_request *request, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < value_count(request->headers); i++)
        count += same(value_key_at(request->headers, i), name);
    return count;
}

/* A proxy in front could read an ambiguous request otherwise than we do. */
static int check_headers(struct http_request *request)
{
    const char *framing = request_header(request, "Transfer-Encoding");
    const char *packing = request_header(request, "Content-Encoding");
    bool is_ambiguous =
        count_headers(request, "content-length") + count_headers(request, "transfer-encoding") >
            1 ||
        (framing && strcasecmp(framing, "chunked") != 0);
    for (size_t i = 0; i < value_count(request->headers); i++)
        is_ambiguous |= strpbrk(value_key_at(request->headers, i), " \t") != NULL;
    if (is_ambiguous) {
        request->stream->body_size = -1;
        return REFUSE(request, "invalid_request",
                      "the headers do not tell plainly where the body ends");
    }
    if (count_headers(request, "authorization") > 1 ||
        count_headers(request, "idempotency-key") > 1)
        return REFUSE(request, "invalid_request",
                      "Authorization or Idempotency-Key is given twice");
    if (packing && strcasecmp(packing, "identity") != 0)
        return REFUSE(request, "invalid_request", "send the body without a Content-Encoding");
    return 0;
}

static int follow_route(struct http_request *request, const struct route_search *search)
{
    if (check_headers(request) < 0)
        return -1;
    if (!search->route && search->methods.size) {
        answer_header(request, "Allow", search->methods.data);
        return REFUSE(request, "method_not_allowed", "this route takes %s", search->methods.data);
    }
    if (!search->route)
        return REFUSE(request, "not_found", "there is no such route; see /openapi.json");
    if (decode_texts(request, &request->parameters) < 0 ||
        decode_texts(request, &request->query) < 0)
        return -1;
    int (*authenticate)(struct http_request *) =
        search->api->authenticate ? search->api->authenticate : api_accept_bearer;
    if (!search->route->is_public && authenticate(request) < 0)
        return -1;
    if (!stream_admit(request->stream, request->tenant))
        return REFUSE(request, "overloaded", "this tenant has as many requests open as it may");
    return search->route->handle(request);
}

static void tell_failure(struct http_request *request, const struct gateway_api *api)
{
    if (!request->fault.code)
        request->fault.code = "unavailable";
    unsigned status = status_of_code(request->fault.code);
    if (status >= MHD_HTTP_INTERNAL_SERVER_ERROR && request->tenant && !request->is_gone)
        LOG_WARNING("request.failed", "tenant", request->tenant, "message", request->fault.message);
    if (answer_has_begun(request) || request->is_gone)
        stream_abandon(request->stream);
    else
        (api && api->refuse ? api->refuse : api_refuse)(request, status);
}

void api_serve(const struct gateway_api *const *apis, struct http_stream *stream)
{
    struct http_request request = {
        .arena = &stream->arena,
        .method = stream->method,
        .path = stream->path,
        .query = stream->query,
        .headers = stream->headers,
        .stream = stream,
    };
    stream->tell_gone = &request.is_gone;
    struct route_search search = {0};
    search_apis(&search, apis, &request);
    if (follow_route(&request, &search) < 0)
        tell_failure(&request, search.api);
    if (!answer_has_begun(&request))
        stream_abandon(stream);
    stream->tell_gone = NULL;
    buffer_free(&search.methods);
}
