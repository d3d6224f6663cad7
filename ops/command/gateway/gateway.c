#include "ops/command/gateway/gateway.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/privileges.h"
#include "ops/command/gateway/e2b/e2b.h"
#include "ops/command/gateway/http/daemon.h"
#include "ops/command/gateway/http/keys.h"
#include "ops/command/gateway/librechat/librechat.h"
#include "ops/command/gateway/metrics/metrics.h"
#include "ops/command/gateway/native/native.h"
#include "ops/command/gateway/open_webui/open_webui.h"
#include "ops/command/gateway/pool/carrier.h"
#include "ops/command/local/opener.h"
#include "ops/command/monitoring/access.h"
#include "ops/command/terminal/terminal.h"

enum {
    USUAL_CONNECTIONS = 4096,
    LEAST_CONNECTIONS = 8,
    MOST_CONNECTIONS = 20000,
    OTHER_DESCRIPTORS = 256,
    USUAL_TIMEOUT_S = 20,
    MOST_TIMEOUT_S = 3600,
    LEAST_MEMORY_MB = 2048,
    LARGEST_JOBS_IN_MEMORY = 32,
    DRAIN_MARGIN_MS = 10000, /* beyond the longest run */
};

static const struct gateway_api *const apis[] = {
    &native_api, &open_webui_api, &librechat_api, &e2b_control_api, &e2b_sandbox_api, NULL,
};

static struct {
    const char *address, *keys, *certificate, *private_key, *connections, *timeout, *metrics;
    const char *user, *opener;
} flags;

/* Each is -1 without its flag. */
static int64_t user_id, opener_socket;

static const struct option_spec own_options[] = {
    {"listen", "HOST:PORT", "where to listen (default 127.0.0.1:8080)", .text = &flags.address},
    {"keys", "FILE", "a line `KEY TENANT` for each key; read again on SIGHUP", .text = &flags.keys},
    {"tls-cert", "FILE", "serve HTTPS with this certificate chain, in PEM",
     .text = &flags.certificate},
    {"tls-key", "FILE", "its private key, in PEM", .text = &flags.private_key},
    {"max-connections", "N", "of all clients together (default 4096)", .text = &flags.connections},
    {"client-timeout-s", "N", "how long a request may stall (default 20)", .text = &flags.timeout},
    {"metrics", "HOST:PORT", "serve Prometheus metrics at this other address",
     .text = &flags.metrics},
    {PRIVILEGES_OPTION, .text = &flags.user},
    {"keys-from", "FD", "for `sandpool up`, which opens the keys when asked there",
     .text = &flags.opener},
    {0},
};

static const struct settings *settings;
static ev_timer drain_limit;

static const struct option_spec *gather_options(struct arena *arena)
{
    AUTO_BUFFER struct buffer all = {0};
    buffer_add(&all, own_options, sizeof own_options - sizeof *own_options);
    for (const struct gateway_api *const *api = apis; *api; api++)
        for (const struct option_spec *option = (*api)->options; option && option->name; option++)
            buffer_add(&all, option, sizeof *option);
    return memcpy(arena_alloc(arena, all.size + sizeof *own_options), all.data, all.size);
}

/* Each file is read even if another is bad, so that a key can always be withdrawn. */
static int load_keys(struct fault *fault)
{
    AUTO_CLOSE int file =
        opener_socket < 0 ? open(flags.keys, O_RDONLY | O_CLOEXEC) : opener_ask((int)opener_socket);
    int count = keys_load(file, flags.keys, fault);
    if (count >= 0) {
        gateway_metrics_set(GATEWAY_KEYS, count);
        LOG_INFO("keys.loaded", "count", DECIMAL(count));
    }
    int verdict = count < 0 ? -1 : 0;
    for (const struct gateway_api *const *api = apis; *api; api++)
        if ((*api)->load && (*api)->load(fault) < 0)
            verdict = -1;
    gateway_metrics_set(GATEWAY_KEYS_STALE, verdict < 0);
    return verdict;
}

static void on_reload(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct fault fault;
    if (load_keys(&fault) < 0)
        LOG_ERROR("keys.kept", "reason", fault.message);
}

static void on_drain_limit(struct ev_loop *loop, ev_timer *timer, int events)
{
    LOG_WARNING("gateway.cutting");
    daemon_give_up();
}

static void on_stop(struct ev_loop *loop, ev_signal *watcher, int events)
{
    static bool is_draining;
    if (is_draining) {
        on_drain_limit(loop, &drain_limit, 0);
        return;
    }
    is_draining = true;
    daemon_drain();
    LOG_INFO("gateway.draining");
    ev_timer_init(&drain_limit, on_drain_limit,
                  (double)(settings->widest.max_timeout_ms + DRAIN_MARGIN_MS) / 1000, 1);
    ev_timer_start(loop, &drain_limit);
}

static void watch_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGTERM, SIGINT};
    static ev_signal watchers[COUNT_OF(numbers)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        ev_signal_init(&watchers[i], numbers[i] == SIGHUP ? on_reload : on_stop, numbers[i]);
        ev_signal_start(EV_DEFAULT, &watchers[i]);
    }
}

/* A connection takes two descriptors while its request waits on Redis. */
static int64_t fit_connections(int64_t wanted)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_max >= (rlim_t)(2 * wanted + OTHER_DESCRIPTORS))
        return wanted;
    int64_t most = max_of(LEAST_CONNECTIONS, ((int64_t)files.rlim_max - OTHER_DESCRIPTORS) / 2);
    LOG_WARNING("gateway.few_descriptors", "limit", DECIMAL(files.rlim_max), "max_connections",
                DECIMAL(most));
    return most;
}

static int read_pem(struct arena *arena, const char *file, const char **text, struct fault *fault)
{
    AUTO_BUFFER struct buffer content = {0};
    if (file && io_read_file(AT_FDCWD, file, &content, MB) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read %s", file);
    *text = file ? arena_text(arena, buffer_text(&content)) : NULL;
    return 0;
}

static void serve_request(struct http_stream *stream)
{
    api_serve(apis, stream);
}

static int64_t most_json_bytes(const char *tenant)
{
    return settings_limits(settings, tenant)->job_mb * MB;
}

static int serve(struct arena *arena, struct daemon_plan *plan, struct fault *fault)
{
    struct access access = {.is_guarded = true};
    if (carrier_start(settings, fault) < 0 || load_keys(fault) < 0 ||
        read_pem(arena, flags.certificate, &plan->certificate, fault) < 0 ||
        read_pem(arena, flags.private_key, &plan->private_key, fault) < 0)
        return -1;
    plan->listener =
        access_listen(&access, flags.address ? flags.address : "127.0.0.1:8080", fault);
    if (plan->listener < 0 || daemon_start(plan, fault) < 0 ||
        gateway_metrics_start(flags.metrics, fault) < 0 ||
        (user_id >= 0 && privileges_become((uid_t)user_id, fault) < 0))
        return -1;
    watch_signals();
    printf("ready %s%s\n", plan->certificate ? "https" : "http", strchr(access.url, ':'));
    fflush(stdout);
    ev_run(EV_DEFAULT, 0);
    gateway_metrics_stop();
    daemon_stop();
    carrier_stop();
    return 0;
}

int gateway_main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    struct command_line line = {
        .usage = "sandpool gateway --redis URL --listen HOST:PORT --keys FILE [OPTION]...",
        .summary = "Serves the pool over HTTP. A request's key decides its tenant.\n"
                   "On SIGTERM it answers the open requests, and then exits.",
        .options = gather_options(&arena),
        .takes_redis = true,
    };
    options_parse(&line, &arena, argc, argv);
    if (!flags.keys)
        options_fail(&line, "--keys is needed");
    if (!flags.certificate != !flags.private_key)
        options_fail(&line, "--tls-cert and --tls-key go together");
    settings = &line.settings;
    log_init("gateway", LOG_LEVEL_INFO);
    keep_freed_memory();
    int64_t timeout_s = options_number(&line, "client-timeout-s", flags.timeout, 1, MOST_TIMEOUT_S,
                                       USUAL_TIMEOUT_S);
    int64_t connections = options_number(&line, "max-connections", flags.connections,
                                         LEAST_CONNECTIONS, MOST_CONNECTIONS, USUAL_CONNECTIONS);
    user_id = options_number(&line, "--run-as", flags.user, 0, PRIVILEGES_LAST_UID, -1);
    opener_socket = options_number(&line, "--keys-from", flags.opener, 0, INT32_MAX, -1);
    struct daemon_plan plan = {
        .most_connections = fit_connections(connections),
        .memory_bytes =
            max_of(LEAST_MEMORY_MB, LARGEST_JOBS_IN_MEMORY * settings->widest.job_mb) * MB,
        .rules = {serve_request, timeout_s * 1000, most_json_bytes},
    };
    struct fault fault;
    int verdict = serve(&arena, &plan, &fault);
    settings = NULL;
    if (verdict < 0)
        terminal_say("%s", fault.message);
    return verdict < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
