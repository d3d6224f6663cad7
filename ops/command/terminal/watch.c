#include "ops/command/terminal/watch.h"

enum { REDRAW_MS = 100 };

static const int signals[WATCH_SIGNALS] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t caught;

static void on_signal(int number)
{
    caught = number;
}

static void on_progress(void *context, int64_t done, int64_t total)
{
    struct transfer_watch *watch = context;
    if (watch->drawn_ms && monotonic_ms() - watch->drawn_ms < REDRAW_MS)
        return;
    watch->drawn_ms = monotonic_ms();
    watch->progress.done = done;
    watch->progress.total = total >= done ? total : 0;
    progress_draw(&watch->progress);
}

void watch_begin(struct transfer_watch *watch, bool shows_progress)
{
    *watch = (struct transfer_watch){
        .watcher = {shows_progress ? on_progress : NULL, watch, &caught},
        .progress = {.counts_bytes = true, .started_ms = monotonic_ms()},
    };
    keep_freed_memory();
    /* Without SA_RESTART, so that a read from a silent pipe ends too. */
    const struct sigaction once = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < WATCH_SIGNALS; i++) {
        sigaction(signals[i], NULL, &watch->before[i]);
        if (watch->before[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &once, NULL);
    }
}

void watch_end(struct transfer_watch *watch)
{
    progress_erase();
    for (size_t i = 0; i < WATCH_SIGNALS; i++)
        sigaction(signals[i], &watch->before[i], NULL);
    if (caught)
        raise(caught);
}
