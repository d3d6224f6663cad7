#include "ops/command/dashboard/routes.h"

#include <microhttpd.h>

#include "common/base/assets.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/protocol/path.h"
#include "ops/command/dashboard/metrics.h"
#include "ops/command/monitoring/exposition.h"
#include "ops/command/snapshot/snapshot_json.h"

enum { USAGE_DAYS = 7 };

extern const struct asset web_assets[];

static const char *const file_types[][2] = {
    {"html", "text/html; charset=utf-8"},
    {"css", "text/css; charset=utf-8"},
    {"js", "text/javascript; charset=utf-8"},
    {"svg", "image/svg+xml"},
};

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

static const struct dashboard_route {
    const char *path, *type;
    void (*write)(struct buffer *out, struct arena *arena, const struct pool_reading *reading);
    bool history;
    unsigned status_when_down;
} routes[] = {
    {"/api/status", "application/json", write_status, true, MHD_HTTP_OK},
    {"/metrics", EXPOSITION_TYPE, metrics_write, false, MHD_HTTP_OK},
    {"/healthz", MONITOR_PLAIN_TEXT, write_health, false, MHD_HTTP_SERVICE_UNAVAILABLE},
};

static void serve_route(struct dashboard *dashboard, const struct dashboard_route *route,
                        struct monitor_answer *answer)
{
    AUTO_ARENA struct arena arena = {0};
    const struct pool_reading reading = source_read(dashboard->source, &arena, route->history);
    const char *error = reading.error;
    if (error && !dashboard->redis_down)
        LOG_WARNING("redis.down", "reason", error);
    if (!error && dashboard->redis_down)
        LOG_INFO("redis.up", "redis", dashboard->source->connection.url.shown);
    dashboard->redis_down = error;
    answer->status = error ? route->status_when_down : MHD_HTTP_OK;
    answer->type = route->type;
    route->write(&answer->body, &arena, &reading);
}

static void serve_usage(struct dashboard *dashboard, struct monitor_answer *answer)
{
    AUTO_ARENA struct arena arena = {0};
    struct usage_report report;
    struct value *json = value_new(&arena, VALUE_MAP);
    if (source_read_usage(dashboard->source, &arena, USAGE_DAYS, &report) == 0)
        json = usage_report_json(&arena, &report);
    else
        value_set_str(json, "error", dashboard->source->failure.message);
    answer->type = "application/json";
    json_encode(&answer->body, json);
}

static void serve_file(const char *path, struct monitor_answer *answer)
{
    /* A browser asks for this icon by itself when it shows the JSON or the metrics. */
    const char *file = same(path, "/")              ? "/index.html"
                       : same(path, "/favicon.ico") ? "/icon.svg"
                                                    : path;
    const struct asset *asset = *file == '/' ? assets_find(web_assets, file + 1) : NULL;
    if (!asset) {
        monitor_say(answer, MHD_HTTP_NOT_FOUND,
                    "Not found. Try /, /api/status, /api/usage, /metrics or /healthz.");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(file_types); i++)
        if (same(path_extension(asset->name), file_types[i][0]))
            answer->type = file_types[i][1];
    buffer_add(&answer->body, asset->data, asset->size);
}

void dashboard_serve(void *context, const char *path, struct monitor_answer *answer)
{
    struct dashboard *dashboard = context;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (same(path, routes[i].path)) {
            serve_route(dashboard, &routes[i], answer);
            return;
        }
    }
    if (same(path, "/api/usage"))
        serve_usage(dashboard, answer);
    else
        serve_file(path, answer);
}
