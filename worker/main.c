#include <ctype.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/container.h"
#include "common/base/log.h"
#include "common/config/options.h"
#include "common/protocol/job.h"
#include "worker/child/roles.h"
#include "worker/node/node.h"

static bool read_cpu(const char **text, long *cpu)
{
    char *end = NULL;
    if (!isdigit((unsigned char)**text))
        return false;
    *cpu = strtol(*text, &end, 10);
    *text = end;
    return *cpu < CPU_SETSIZE;
}

/* "0-3,6"; NULL means every CPU that this process may use. Appends an int for each. */
static void read_cpus(const struct command_line *line, const char *list, struct buffer *cpus)
{
    cpu_set_t usable;
    sched_getaffinity(0, sizeof usable, &usable);
    for (int cpu = 0; !list && cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &usable))
            buffer_add(cpus, &cpu, sizeof cpu);
    for (const char *at = list; at; at = *at ? at + 1 : NULL) {
        long first = 0, last = -1;
        if (read_cpu(&at, &first))
            last = first;
        if (*at == '-' && (at++, !read_cpu(&at, &last)))
            last = -1;
        if (last < first || *list == '-' || (*at && *at != ','))
            options_fail(line, "--cpus must be a list such as 0-3,6, not \"%s\"", list);
        for (int cpu = (int)first; cpu <= last; cpu++)
            buffer_add(cpus, &cpu, sizeof cpu);
    }
}

int main(int argc, char **argv)
{
    if (argc == 3 && same(argv[1], "--role"))
        return roles_play(argv[2]);

    AUTO_ARENA struct arena arena = {0};
    char host[JOB_NAME_SIZE] = "";
    gethostname(host, sizeof host - 1);
    const char *store = NULL, *name = host, *cpus = NULL;
    const struct option_spec options[] = {
        {"store", "DIR", "the folder of conversations, shared by all nodes", .text = &store},
        {"name", "NAME", "unique on this machine (default: the host name)", .text = &name},
        {"cpus", "LIST", "a worker for each, such as 0-3,6 (default: all)", .text = &cpus},
        {0},
    };
    struct command_line line = {
        .usage = "sandpool-worker --redis URL --store DIR [OPTION]...",
        .summary = "Runs one node of a pool: workers that run programs in sandboxes, and clerks\n"
                   "for file operations. It needs root. SIGTERM drains it.",
        .options = options,
        .takes_redis = true,
    };
    options_parse(&line, &arena, argc, argv);
    struct redis_url address;
    struct fault fault;
    if (redis_url_from_settings(&address, &line.settings, &fault) < 0)
        options_fail(&line, "%s", fault.message);
    if (!store || !*store)
        options_fail(&line, "--store is missing");
    if (!job_is_name(name))
        options_fail(&line, "--name must be " JOB_NAME_RULE);
    log_init("node", LOG_LEVEL_INFO);
    signal(SIGPIPE, SIG_IGN);
    keep_freed_memory();
    AUTO_BUFFER struct buffer numbers = {0};
    read_cpus(&line, cpus, &numbers);
    if (container_prepare(&fault) < 0) {
        LOG_ERROR("node.failed", "name", name, "message", fault.message);
        return EXIT_FAILURE;
    }
    return node_run(&(struct node_plan){&line.settings, &address, store, name,
                                        (const int *)numbers.data, numbers.size / sizeof(int)});
}
