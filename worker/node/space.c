#include "worker/node/space.h"

#include <bsd/string.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/protocol/wire.h"
#include "common/redis/scripts.h"

enum { PERIOD_S = 2, SILENCE_MS = 30000 };

struct space_reading {
    int64_t time_ms; /* monotonic */
    bool taken;
    int error;
    struct statvfs room;
};

/* A store can hang, so a thread asks it and the event loop only reads the last answer. */
static struct {
    pthread_mutex_t lock;
    char path[PATH_MAX];
    struct space_reading last;
} gauge = {PTHREAD_MUTEX_INITIALIZER};

/* This belongs to the event loop. */
static struct {
    ev_timer timer;
    const struct node_plan *plan;
    const struct membership *membership;
} reporter;

static void *keep_reading(void *unused)
{
    for (;; sleep(PERIOD_S)) {
        struct space_reading reading = {.taken = true};
        reading.error = statvfs(gauge.path, &reading.room) < 0 ? errno : 0;
        if (reading.room.f_flag & ST_RDONLY)
            reading.error = EROFS;
        reading.time_ms = monotonic_ms();
        pthread_mutex_lock(&gauge.lock);
        gauge.last = reading;
        pthread_mutex_unlock(&gauge.lock);
    }
    return NULL;
}

static void describe(const struct space_reading *reading, bool is_silent, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    const struct statvfs *room = &reading->room;
    struct value *map = value_new(&arena, VALUE_MAP);
    if (is_silent || reading->error) {
        value_set_str(map, "error", is_silent ? "it does not answer" : strerror(reading->error));
    } else {
        value_set_int(map, "total_bytes", (int64_t)(room->f_blocks * room->f_frsize));
        value_set_int(map, "free_bytes", (int64_t)(room->f_bavail * room->f_frsize));
        value_set_int(map, "total_inodes", (int64_t)room->f_files);
        value_set_int(map, "free_inodes", (int64_t)room->f_favail);
    }
    wire_encode(out, map);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    pthread_mutex_lock(&gauge.lock);
    struct space_reading reading = gauge.last;
    pthread_mutex_unlock(&gauge.lock);
    bool is_silent = monotonic_ms() - reading.time_ms > SILENCE_MS;
    if (!membership_is_joined(reporter.membership) || (!reading.taken && !is_silent))
        return;
    AUTO_BUFFER struct buffer report = {0};
    struct command command = {0};
    describe(&reading, is_silent, &report);
    scripts_command(&command, "space", reporter.plan->settings->prefix);
    command_add(&command, reporter.plan->name);
    command_add_bytes(&command, report.data, report.size);
    redis_send(membership_commands(reporter.membership), &command, NULL, NULL);
}

void space_watch(struct ev_loop *loop, const struct node_plan *plan, const char *store,
                 const struct membership *membership)
{
    strlcpy(gauge.path, store, sizeof gauge.path);
    gauge.last.time_ms = monotonic_ms();
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, keep_reading, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        LOG_ERROR("node.cannot_watch_store", "message", strerror(error));
        return;
    }
    pthread_detach(thread);
    ev_timer_init(&reporter.timer, on_timer, PERIOD_S, PERIOD_S);
    reporter.plan = plan;
    reporter.membership = membership;
    ev_timer_start(loop, &reporter.timer);
}
