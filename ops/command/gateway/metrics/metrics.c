#include "ops/command/gateway/metrics/metrics.h"

#include <microhttpd.h>

#include "common/base/log.h"
#include "ops/command/monitoring/exposition.h"
#include "ops/command/monitoring/monitor.h"

enum { MOST_SCRAPERS = 8 };

/* A request counts for the first whose prefix its path has. */
static const struct {
    const char *name, *prefixes[8];
} apis[] = {
    {"sandpool", {"/v1/"}},
    {"librechat", {"/librechat/"}},
    {"open-webui", {"/open-webui/"}},
    {"e2b", {"/sandboxes", "/v2/", "/execute", "/contexts", "/files", "/process."}},
    {"other", {""}},
};

/* Likewise by status. Those that call for an operator stand alone, and so does 502, which is no
 * failure: E2B's clients expect it of a sandbox that has ended. */
static const struct {
    const char *name;
    unsigned least, most;
} outcomes[] = {
    {"none", 0, 199},  {"401", 401, 401},        {"413", 413, 413}, {"429", 429, 429},
    {"502", 502, 502}, {"503", 503, 503},        {"2xx", 200, 299}, {"3xx", 300, 399},
    {"4xx", 400, 499}, {"5xx", 500, UINT32_MAX},
};

static const int64_t bounds_ms[] = {1, 5, 10, 25, 100, 250, 1000, 2500, 10000, 30000, 300000};

static const struct metric plain_metrics[GATEWAY_FIGURES] = {
    [GATEWAY_KEYS] = {"gateway_keys", "gauge", "Keys that it accepts."},
    [GATEWAY_KEYS_STALE] = {"gateway_keys_stale", "gauge",
                            "Whether the last reading of the keys file failed."},
    [GATEWAY_CONNECTIONS] = {"gateway_connections", "gauge", "Open connections of clients."},
    [GATEWAY_MOST_CONNECTIONS] = {"gateway_connections_max", "gauge",
                                  "Connections that it can hold."},
    [GATEWAY_CONNECTIONS_DROPPED] = {"gateway_connections_dropped_total", "counter",
                                     "Connections closed for lack of room."},
    [GATEWAY_REQUESTS_OPEN] = {"gateway_requests_open", "gauge", "Requests being served."},
    [GATEWAY_RECEIVED_BYTES] = {"gateway_received_bytes_total", "counter",
                                "Bytes of the bodies of requests."},
    [GATEWAY_SENT_BYTES] = {"gateway_sent_bytes_total", "counter",
                            "Bytes of the bodies of answers."},
};

/* The gateway's loop writes these, and the monitor's thread reads them. */
static _Atomic int64_t figures[GATEWAY_FIGURES];
static struct {
    _Atomic int64_t outcomes[COUNT_OF(outcomes)], buckets[COUNT_OF(bounds_ms) + 1], sum_us;
} requests[COUNT_OF(apis)];

static struct monitor monitor;

void gateway_metrics_add(enum gateway_figure figure, int64_t change)
{
    figures[figure] += change;
}

void gateway_metrics_set(enum gateway_figure figure, int64_t value)
{
    figures[figure] = value;
}

static bool belongs_to(const char *path, const char *const *prefixes)
{
    while (*prefixes && !starts_with(path, *prefixes))
        prefixes++;
    return *prefixes;
}

void gateway_metrics_count_request(const char *path, unsigned status, int64_t elapsed_us)
{
    size_t api = 0, outcome = 0, bucket = 0;
    while (api + 1 < COUNT_OF(apis) && !belongs_to(path, apis[api].prefixes))
        api++;
    while (status < outcomes[outcome].least || status > outcomes[outcome].most)
        outcome++;
    while (bucket < COUNT_OF(bounds_ms) && elapsed_us > bounds_ms[bucket] * 1000)
        bucket++;
    requests[api].outcomes[outcome]++;
    requests[api].buckets[bucket]++;
    requests[api].sum_us += elapsed_us;
}

/* Zeros are written too: increase() misses the first count of a series that appears with it. */
static void write_requests(const struct scrape *scrape, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(apis); i++)
        for (size_t j = 0; j < COUNT_OF(outcomes); j++)
            exposition_sample(scrape, name,
                              arena_printf(scrape->arena, "api=\"%s\",status=\"%s\"", apis[i].name,
                                           outcomes[j].name),
                              (double)requests[i].outcomes[j]);
}

static void write_times(const struct scrape *scrape, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(apis); i++) {
        int64_t counts[COUNT_OF(bounds_ms) + 1];
        for (size_t j = 0; j < COUNT_OF(counts); j++)
            counts[j] = requests[i].buckets[j];
        exposition_histogram(scrape, name, exposition_label(scrape, "api", apis[i].name),
                             &(struct time_buckets){COUNT_OF(bounds_ms), bounds_ms, counts,
                                                    (double)requests[i].sum_us / 1e6});
    }
}

static void serve(void *context, const char *path, struct monitor_answer *answer)
{
    static const struct metric labelled_metrics[] = {
        {"gateway_requests_total", "counter", "Requests that have ended.", .write = write_requests},
        {"gateway_request_seconds", "histogram",
         "Time from a request's headers until all of its answer is ready to send.",
         .write = write_times},
    };
    if (!same(path, "/metrics")) {
        monitor_say(answer, MHD_HTTP_NOT_FOUND, "Not found. Try /metrics.");
        return;
    }
    AUTO_ARENA struct arena arena = {0};
    const struct scrape scrape = {&answer->body, &arena};
    answer->type = EXPOSITION_TYPE;
    for (size_t i = 0; i < GATEWAY_FIGURES; i++) {
        struct metric metric = plain_metrics[i];
        metric.figure = (double)figures[i];
        exposition_write(&scrape, &metric, 1);
    }
    exposition_write(&scrape, labelled_metrics, COUNT_OF(labelled_metrics));
}

int gateway_metrics_start(const char *address, struct fault *fault)
{
    if (!address)
        return 0;
    monitor.serve = serve;
    if (monitor_start(&monitor, address, NULL, MOST_SCRAPERS, fault) < 0)
        return -1;
    LOG_INFO("metrics.listening", "url", monitor.access.url);
    return 0;
}

void gateway_metrics_stop(void)
{
    monitor_stop(&monitor);
}
