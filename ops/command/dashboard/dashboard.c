#include "ops/command/dashboard/dashboard.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "ops/command/dashboard/routes.h"
#include "ops/command/terminal/terminal.h"

/* Well within Prometheus's time-out, so that a silent Redis shows as sandpool_up 0. */
enum { SILENCE_MS = 3000 };
enum { MOST_CALLERS = 500 };

static int serve(struct status_source *source, const char *address, const char *token_file,
                 struct fault *fault)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    struct dashboard dashboard = {source};
    struct monitor monitor = {dashboard_serve, &dashboard};
    if (monitor_start(&monitor, address, token_file, MOST_CALLERS, fault) < 0)
        return -1;
    printf("ready %s\n", monitor.access.url);
    fflush(stdout);
    sigwait(&stops, &(int){0});
    monitor_stop(&monitor);
    return 0;
}

int dashboard_main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    const char *address = NULL, *token_file = NULL;
    const struct option_spec options[] = {
        {"listen", "HOST:PORT", "where to listen (default 127.0.0.1:9180)", .text = &address},
        {"token-file", "FILE", "the token to ask for (default $" ACCESS_TOKEN_VARIABLE ")",
         .text = &token_file},
        {0},
    };
    struct command_line line = {
        .usage = "sandpool dashboard --redis URL [OPTION]...",
        .summary = "Serves a live page at /, its data at /api/status, /metrics and /healthz.\n"
                   "Any address but loopback needs a token.",
        .options = options,
        .takes_redis = true,
    };
    options_parse(&line, &arena, argc, argv);
    log_init("dashboard", LOG_LEVEL_INFO);
    AUTO_SOURCE struct status_source source = {0};
    source_open(&source, &line, SILENCE_MS);
    struct fault fault;
    if (serve(&source, address ? address : "127.0.0.1:9180", token_file, &fault) == 0)
        return EXIT_SUCCESS;
    terminal_say("%s", fault.message);
    return EXIT_FAILURE;
}
