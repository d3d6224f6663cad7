#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/config/options.h"
#include "ops/command/cli/explain.h"
#include "ops/command/cli/request.h"
#include "ops/command/cli/run.h"
#include "ops/command/dashboard/dashboard.h"
#include "ops/command/doctor/doctor.h"
#include "ops/command/gateway/gateway.h"
#include "ops/command/reprocess/batch.h"
#include "ops/command/reprocess/replay.h"
#include "ops/command/status/status.h"
#include "ops/command/terminal/terminal.h"
#include "ops/command/up/up.h"
#include "ops/command/usage/usage.h"

/* A verb's `main` takes the arguments from the verb's name on, and returns the exit code. */
static const struct verb {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary;
} verbs[] = {
    {"up", up_main, "run a whole pool on this machine"},
    {"run", run_main, "run a program on attached files and save what it writes"},
    {"gateway", gateway_main, "serve the pool over HTTP, with a key for each tenant"},
    {"status", status_main, "say whether the pool is healthy, and what it is doing"},
    {"usage", usage_main, "show jobs, run time and CPU time by tenant and day"},
    {"dashboard", dashboard_main, "serve a live page and Prometheus metrics"},
    {"explain", explain_main, "switch explain_actions in a running pool"},
    {"replay", replay_main, "run stored runs again and report what differs"},
    {"batch", batch_main, "run a new program over stored conversations"},
    {"doctor", doctor_main, "check that this machine can run a pool"},
};

static void print_help(FILE *to)
{
    fputs("usage: sandpool VERB [OPTION]...\n\n"
          "Runs programs on a conversation's files in warm, isolated sandboxes.\n\n",
          to);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        fprintf(to, "  %-15s%s\n", verbs[i].name, verbs[i].summary);
    fputs("\n", to);
    for (const struct request_verb *verb = request_verbs; verb->op; verb++)
        fprintf(to, "  %-15s%s\n", verb->op, verb->summary);
    fputs("\n`sandpool VERB --help` lists a verb's options; `sandpool --version` shows the "
          "version.\n",
          to);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (same(argv[1], "--help") || same(argv[1], "-h") || same(argv[1], "help")) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (same(argv[1], "--version")) {
        puts("sandpool " SANDPOOL_VERSION);
        return EXIT_SUCCESS;
    }
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (same(argv[1], verbs[i].name))
            return verbs[i].main(argc - 1, argv + 1);
    const struct request_verb *verb = request_find(argv[1]);
    if (verb)
        return request_main(verb, argc - 1, argv + 1);
    terminal_say("unknown verb \"%s\"; `sandpool --help` lists them", argv[1]);
    return EXIT_USAGE;
}
