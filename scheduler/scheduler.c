#include "scheduler/scheduler.h"

#include <signal.h>

#include "scheduler/feed.h"
#include "scheduler/queue_stats.h"

struct scheduler {
    struct feed feed;
    struct intake intake;
    struct dispatch dispatch;
    struct lease lease;
    int64_t stats_due_us;
};

static void on_lead(void *context, const struct lead_answer *answer)
{
    struct scheduler *scheduler = context;
    for (size_t i = 0; i < answer->node_count; i++)
        dispatch_update_node(&scheduler->dispatch, &answer->nodes[i]);
    intake_restart(&scheduler->intake, answer);
    feed_restart(&scheduler->feed);
}

static void on_renew(void *context, struct lease_report *report)
{
    struct scheduler *scheduler = context;
    report->signals_read = scheduler->feed.signals_read;
    if (scheduler->feed.caught_up)
        queue_stats_take(&scheduler->dispatch, &scheduler->stats_due_us, &report->queue_stats);
}

/* The feed stops by itself, as it drops whatever arrives outside its term. */
static void on_step_down(void *context)
{
    struct scheduler *scheduler = context;
    dispatch_clear(&scheduler->dispatch);
    intake_forget_records(&scheduler->intake);
}

static void on_stop(struct ev_loop *loop, ev_signal *watcher, int events)
{
    lease_resign(watcher->data);
}

int scheduler_serve(const struct settings *settings, const struct redis_url *url)
{
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);
    struct scheduler scheduler = {
        .feed = {&scheduler.lease, &scheduler.intake, &scheduler.dispatch},
        .intake = {&scheduler.lease, &scheduler.dispatch},
    };
    struct lease_owner owner = {on_lead, on_renew, on_step_down, &scheduler};
    lease_init(&scheduler.lease, loop, settings, &owner);
    dispatch_init(&scheduler.dispatch, &scheduler.lease);
    ev_signal stops[2];
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        ev_signal_init(&stops[i], on_stop, i ? SIGINT : SIGTERM);
        stops[i].data = &scheduler.lease;
        ev_signal_start(loop, &stops[i]);
    }
    feed_open(&scheduler.feed, url);
    lease_open(&scheduler.lease, url);
    ev_run(loop, 0);
    lease_close(&scheduler.lease);
    feed_close(&scheduler.feed);
    ev_loop_destroy(loop);
    return scheduler.lease.exit_code;
}
