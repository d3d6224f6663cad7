#include <signal.h>

#include "common/base/log.h"
#include "common/config/options.h"
#include "scheduler/scheduler.h"

int main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    struct command_line line = {
        .usage = "sandpool-scheduler --redis URL [OPTION]...",
        .summary = "Assigns the jobs in Redis to nodes. One scheduler is active at a time; start\n"
                   "more to stand by.",
        .takes_redis = true,
    };
    options_parse(&line, &arena, argc, argv);
    struct redis_url url;
    struct fault fault;
    if (redis_url_from_settings(&url, &line.settings, &fault) < 0)
        options_fail(&line, "%s", fault.message);
    log_init("scheduler", LOG_LEVEL_INFO);
    signal(SIGPIPE, SIG_IGN);
    keep_freed_memory();
    return scheduler_serve(&line.settings, &url);
}
