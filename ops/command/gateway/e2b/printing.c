#include "ops/command/gateway/e2b/printing.h"

#include <string.h>

#include "ops/command/gateway/e2b/lines.h"
#include "ops/command/gateway/http/answer.h"

enum { LINE_MS = 200, TRACEBACK_MS = 5000, NS_PER_MS = 1000000 };

/* Moves the first `size` bytes that are held into a line. */
static void take_line(struct held_output *held, size_t size, struct buffer *out)
{
    if (!size)
        return;
    AUTO_ARENA struct arena arena = {0};
    struct value *line = value_new(&arena, VALUE_MAP);
    value_set_str(line, "type", running_channels[held->channel]);
    value_set(line, "text", value_new_strn(&arena, held->text.data, size));
    value_set_int(line, "timestamp", wall_ms() * NS_PER_MS);
    lines_add(out, line);
    buffer_drop_front(&held->text, size);
}

static void release(struct held_output *held, size_t size)
{
    AUTO_BUFFER struct buffer line = {0};
    take_line(held, size, &line);
    if (line.size)
        answer_write(held->request, line.data, line.size);
}

static void on_time(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct held_output *held = timer->data;
    AUTO_BUFFER struct buffer line = {0};
    take_line(held, held->text.size, &line);
    held->is_traceback = false;
    answer_write_at_once(held->request, line.data, line.size);
}

/* The timers stand still while the handler writes, or their lines could overtake its own. */
static void stop_timers(struct printing *printing)
{
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        ev_timer_stop(EV_DEFAULT, &printing->held[i].timer);
}

static void start_timers(struct printing *printing)
{
    for (struct held_output *held = printing->held; held < printing->held + CHANNEL_COUNT; held++) {
        int64_t left_ms =
            held->since_ms + (held->is_traceback ? TRACEBACK_MS : LINE_MS) - monotonic_ms();
        ev_timer_init(&held->timer, on_time, (double)max_of(left_ms, 0) / 1000, 0);
        held->timer.data = held;
        if (held->text.size)
            ev_timer_start(EV_DEFAULT, &held->timer);
    }
}

void printing_open(struct printing *printing, struct http_request *request, bool is_python)
{
    for (enum output_channel channel = 0; channel < CHANNEL_COUNT; channel++)
        printing->held[channel] =
            (struct held_output){request, channel, is_python && channel == CHANNEL_STDERR};
}

static size_t before_traceback(const char *text, size_t size)
{
    static const char *const openings[] = {"Traceback (most recent call last):", "  File \"",
                                           "  + Exception Group Traceback"};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        const char *found = memmem(text, size, openings[i], strlen(openings[i]));
        size = found ? (size_t)(found - text) : size;
    }
    return size;
}

void printing_add(struct printing *printing, enum output_channel channel, const char *text,
                  size_t size)
{
    struct held_output *held = &printing->held[channel];
    bool was_empty = !held->text.size;
    buffer_add(&held->text, text, size);
    if (held->is_traceback)
        return;
    size_t ready = held->may_have_traceback ? before_traceback(held->text.data, held->text.size)
                                            : held->text.size;
    held->is_traceback = ready < held->text.size;
    while (ready && held->text.data[ready - 1] != '\n' && held->text.data[ready - 1] != '\r')
        ready--;
    if (was_empty || ready)
        held->since_ms = monotonic_ms();
    stop_timers(printing);
    release(held, ready);
    start_timers(printing);
}

static void drop_traceback(struct held_output *held, const struct value *traceback)
{
    const char *text = buffer_text(&held->text);
    const char *found = memmem(text, held->text.size, traceback->bytes, traceback->size);
    if (!found || !traceback->size)
        return;
    release(held, (size_t)(found - text));
    bool has_own_end = traceback->bytes[traceback->size - 1] == '\n';
    buffer_drop_front(&held->text,
                      traceback->size + (!has_own_end && held->text.data[traceback->size] == '\n'));
}

void printing_close(struct printing *printing, const struct value *traceback)
{
    stop_timers(printing);
    for (struct held_output *held = printing->held; held < printing->held + CHANNEL_COUNT; held++) {
        if (held->is_traceback && value_str(traceback))
            drop_traceback(held, traceback);
        release(held, held->text.size);
        buffer_free(&held->text);
    }
}
