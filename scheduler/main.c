#include <signal.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/config/options.h"
#include "scheduler/dispatch.h"
#include "scheduler/feed.h"
#include "scheduler/lease.h"

static void on_stop(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct scheduler *scheduler = watcher->data;
    if (!scheduler->stopping)
        lease_resign(scheduler);
}

static int serve(const struct settings *settings, const struct redis_url *address)
{
    struct scheduler scheduler = {.loop = ev_loop_new(EVFLAG_NOENV), .settings = settings};
    ev_signal stops[2];
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        ev_signal_init(&stops[i], on_stop, i ? SIGINT : SIGTERM);
        stops[i].data = &scheduler;
        ev_signal_start(scheduler.loop, &stops[i]);
    }
    dispatch_init(&scheduler);
    feed_open(&scheduler, address);
    lease_open(&scheduler, address);
    ev_run(scheduler.loop, 0);
    scheduler.stopping = true;
    lease_close(&scheduler);
    redis_close(scheduler.feed);
    ev_loop_destroy(scheduler.loop);
    return scheduler.exit_code;
}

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
    struct redis_url address;
    struct fault fault;
    if (redis_url_from_settings(&address, &line.settings, &fault) < 0)
        options_fail(&line, "%s", fault.message);
    log_init("scheduler", LOG_LEVEL_INFO);
    signal(SIGPIPE, SIG_IGN);
    return serve(&line.settings, &address);
}
