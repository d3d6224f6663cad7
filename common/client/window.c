#include "common/client/window.h"

struct job_window window_open(struct client *client, const struct transfer_watcher *watcher)
{
    struct job_window window = {.client = client};
    if (watcher)
        window.watcher = *watcher;
    window.listener.interrupted = window.watcher.interrupted;
    return window;
}

void window_forget(struct job_window *window)
{
    while (window->count)
        exchange_free(window->jobs[--window->count]);
}

int window_send(struct job_window *window, const struct value *job, struct fault *fault)
{
    struct exchange *exchange = exchange_start(window->client, job, &window->listener, fault);
    if (!exchange)
        return -1;
    window->jobs[window->count++] = exchange;
    return 0;
}

struct value *window_receive(struct job_window *window, struct arena *arena, struct fault *fault)
{
    struct exchange *oldest = window->jobs[0];
    window->count--;
    for (size_t i = 0; i < window->count; i++)
        window->jobs[i] = window->jobs[i + 1];
    struct value *result = exchange_await(oldest, arena, fault);
    if (result && window->empties_replies)
        exchange_empty_replies(oldest);
    exchange_free(oldest);
    return result;
}

void window_report(const struct job_window *window, int64_t done, int64_t total)
{
    if (window->watcher.on_progress)
        window->watcher.on_progress(window->watcher.context, done, total);
}

bool window_is_interrupted(const struct job_window *window)
{
    return window->watcher.interrupted && *window->watcher.interrupted;
}
