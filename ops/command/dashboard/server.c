#include "ops/command/dashboard/server.h"

#include <microhttpd.h>
#include <string.h>

#include "common/base/assets.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/protocol/path.h"
#include "ops/command/dashboard/metrics.h"
#include "ops/command/snapshot/snapshot_json.h"

enum { IDLE_S = 30, USAGE_DAYS = 7 };

#define PLAIN_TEXT "text/plain; charset=utf-8"

extern const struct asset web_assets[];

struct http_answer {
    unsigned status;
    const char *type;
    struct buffer body;
};

static const char *const fixed_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

static const char *const file_types[][2] = {
    {"html", "text/html; charset=utf-8"},
    {"css", "text/css; charset=utf-8"},
    {"js", "text/javascript; charset=utf-8"},
    {"svg", "image/svg+xml"},
};

static void say(struct http_answer *answer, unsigned status, const char *text)
{
    answer->status = status;
    buffer_printf(&answer->body, "%s\n", text);
}

static void write_status(struct buffer *out, struct arena *arena,
                         const struct pool_reading *reading)
{
    const struct pool_snapshot snapshot = snapshot_build(arena, reading);
    json_encode(out, snapshot_json(arena, &snapshot));
}

static void write_health(struct buffer *out, struct arena *arena,
                         const struct pool_reading *reading)
{
    const char *error = reading->error;
    buffer_printf(out, "%s%s\n", error ? "Redis cannot be read: " : "ok", error ? error : "");
}

static const struct http_route {
    const char *path, *type;
    void (*write)(struct buffer *out, struct arena *arena, const struct pool_reading *reading);
    bool history;
    unsigned status_when_down;
} routes[] = {
    {"/api/status", "application/json", write_status, true, MHD_HTTP_OK},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", metrics_write, false, MHD_HTTP_OK},
    {"/healthz", PLAIN_TEXT, write_health, false, MHD_HTTP_SERVICE_UNAVAILABLE},
};

static void serve_route(struct server *server, const struct http_route *route,
                        struct http_answer *answer)
{
    AUTO_ARENA struct arena arena = {0};
    const struct pool_reading reading = source_read(server->source, &arena, route->history);
    const char *error = reading.error;
    if (error && !server->redis_down)
        LOG_WARNING("redis.down", "reason", error);
    if (!error && server->redis_down)
        LOG_INFO("redis.up", "redis", server->source->connection.url.shown);
    server->redis_down = error;
    answer->status = error ? route->status_when_down : MHD_HTTP_OK;
    answer->type = route->type;
    route->write(&answer->body, &arena, &reading);
}

static void serve_usage(struct server *server, struct http_answer *answer)
{
    AUTO_ARENA struct arena arena = {0};
    struct usage_report report;
    struct value *json = value_new(&arena, VALUE_MAP);
    if (source_read_usage(server->source, &arena, USAGE_DAYS, &report) == 0)
        json = usage_report_json(&arena, &report);
    else
        value_set_str(json, "error", server->source->failure.message);
    answer->type = "application/json";
    json_encode(&answer->body, json);
}

static void serve_file(const char *url, struct http_answer *answer)
{
    /* A browser asks for this icon by itself when it shows the JSON or the metrics. */
    const char *path = same(url, "/")              ? "/index.html"
                       : same(url, "/favicon.ico") ? "/icon.svg"
                                                   : url;
    const struct asset *asset = *path == '/' ? assets_find(web_assets, path + 1) : NULL;
    if (!asset) {
        say(answer, MHD_HTTP_NOT_FOUND,
            "Not found. Try /, /api/status, /api/usage, /metrics or /healthz.");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(file_types); i++)
        if (same(path_extension(asset->name), file_types[i][0]))
            answer->type = file_types[i][1];
    buffer_add(&answer->body, asset->data, asset->size);
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool has_token(const struct access *access, struct MHD_Connection *connection)
{
    static const char bearer[] = "Bearer ";
    const char *header = header_of(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (header && strncasecmp(header, bearer, strlen(bearer)) == 0)
        return access_token_matches(access, header + strlen(bearer));
    char *password = NULL;
    char *user = MHD_basic_auth_get_username_password(connection, &password);
    bool matches = access_token_matches(access, password);
    MHD_free(user);
    MHD_free(password);
    return matches;
}

static bool admit(const struct access *access, struct MHD_Connection *connection,
                  const char *method, struct http_answer *answer)
{
    if (*access->token_digest && !has_token(access, connection))
        say(answer, MHD_HTTP_UNAUTHORIZED,
            "Send the token as a bearer token, or as the password with any user name.");
    else if (!*access->token_digest && !access_host_is_local(access, header_of(connection, "Host")))
        say(answer, MHD_HTTP_FORBIDDEN,
            "Without a token, the dashboard answers only to localhost and loopback addresses.");
    else if (!same(method, "GET") && !same(method, "HEAD"))
        say(answer, MHD_HTTP_METHOD_NOT_ALLOWED, "The dashboard is read-only.");
    return answer->status == MHD_HTTP_OK;
}

static enum MHD_Result send_answer(struct MHD_Connection *connection,
                                   const struct http_answer *answer)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        answer->body.size, answer->body.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", answer->type);
    for (size_t i = 0; i < COUNT_OF(fixed_headers); i++)
        MHD_add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    if (answer->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"sandpool\"");
    if (answer->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, answer->status, response);
    MHD_destroy_response(response);
    return result;
}

static void serve(struct server *server, const char *url, struct http_answer *answer)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (same(url, routes[i].path)) {
            serve_route(server, &routes[i], answer);
            return;
        }
    }
    if (same(url, "/api/usage"))
        serve_usage(server, answer);
    else
        serve_file(url, answer);
}

/* Answering at the first call, before any body has been read, also closes the connection. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **admitted)
{
    struct server *server = context;
    struct http_answer answer = {MHD_HTTP_OK, PLAIN_TEXT};
    if (*upload_size) {
        *upload_size = 0;
        return MHD_YES;
    }
    if (*admitted) {
        callers_renew(&server->callers,
                      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
                          ->socket_context);
        serve(server, url, &answer);
    } else if (admit(server->access, connection, method, &answer)) {
        *admitted = server;
        return MHD_YES;
    }
    enum MHD_Result result = send_answer(connection, &answer);
    buffer_free(&answer.body);
    return result;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **caller,
                          enum MHD_ConnectionNotificationCode change)
{
    struct callers *callers = context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        *caller = callers_add(
            callers,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        callers_remove(callers, *caller);
}

/* Not epoll: with it, libmicrohttpd can miss that a client has gone, and keeps its place taken. */
int server_start(struct server *server, int listener, struct fault *fault)
{
    callers_init(&server->callers);
    server->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, 2 * server->callers.most,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, &server->callers,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S, MHD_OPTION_END);
    return server->daemon ? 0 : FAULT_ERRNO(fault, NULL, "cannot start the HTTP server");
}

void server_stop(struct server *server)
{
    MHD_stop_daemon(server->daemon);
}
