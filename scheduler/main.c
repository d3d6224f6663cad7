#include <signal.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/base/privileges.h"
#include "common/config/options.h"
#include "scheduler/scheduler.h"

int main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    const char *user = NULL;
    const struct option_spec options[] = {{PRIVILEGES_OPTION, .text = &user}, {0}};
    struct command_line line = {
        .usage = "sandpool-scheduler --redis URL [OPTION]...",
        .summary = "Assigns the jobs in Redis to nodes. One scheduler is active at a time; start\n"
                   "more to stand by.",
        .options = options,
        .takes_redis = true,
    };
    options_parse(&line, &arena, argc, argv);
    struct redis_url url;
    struct fault fault;
    if (redis_url_from_settings(&url, &line.settings, &fault) < 0)
        options_fail(&line, "%s", fault.message);
    log_init("scheduler", LOG_LEVEL_INFO);
    int64_t uid = options_number(&line, "--run-as", user, 0, PRIVILEGES_LAST_UID, -1);
    if (uid >= 0 && privileges_become((uid_t)uid, &fault) < 0) {
        LOG_ERROR("scheduler.failed", "message", fault.message);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    keep_freed_memory();
    return scheduler_serve(&line.settings, &url);
}
