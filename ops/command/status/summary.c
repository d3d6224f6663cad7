#include "ops/command/status/summary.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/text.h"
#include "ops/command/status/duration.h"

static void end_line_with(struct buffer *out, const char *text)
{
    text_escape(out, text, strlen(text), "");
    buffer_add_text(out, "\n");
}

static void write_health(struct buffer *out, const struct health *health)
{
    if (!health->healthy)
        buffer_add_text(out, "Not healthy\n");
    else
        buffer_add_text(out, health->problem_count ? "Healthy, with warnings\n" : "Healthy\n");
    for (size_t i = 0; i < health->problem_count; i++) {
        buffer_printf(out, "  %s: ", health_levels[health->problems[i].level]);
        end_line_with(out, health->problems[i].text);
    }
}

static void write_memory(struct buffer *out, const struct pool_snapshot *snapshot)
{
    if (snapshot->used_bytes == FIGURE_UNKNOWN)
        buffer_add_text(out, "redis      memory not reported");
    else
        buffer_printf(out, "redis      %.1f MB", (double)snapshot->used_bytes / MB);
    if (figure_or(snapshot->max_bytes, 0))
        buffer_printf(out, " of %" PRId64 " MB", snapshot->max_bytes / MB);
    buffer_add_text(out, "\n");
}

static void write_outcomes(struct buffer *out, const struct series *series)
{
    int shown = 0;
    buffer_add_text(out, "last hour  ");
    for (size_t status = 0; status < COUNTERS_STATUSES; status++) {
        int64_t sum = 0;
        for (size_t i = 0; i < series->point_count; i++)
            sum += series->points[i].outcomes[status];
        if (sum)
            buffer_printf(out, "%s%" PRId64 " %s", shown++ ? ", " : "", sum,
                          counters_statuses[status]);
    }
    buffer_add_text(out, shown ? "\n" : "no results\n");
}

static void write_times(struct buffer *out, struct arena *arena, const char *title,
                        const struct percentiles *times)
{
    if (times->count)
        buffer_printf(out, "  %-9sp50 %s, p95 %s, p99 %s, max %s\n", title,
                      duration_text(arena, times->p50), duration_text(arena, times->p95),
                      duration_text(arena, times->p99), duration_text(arena, times->max));
}

void summary_write(struct buffer *out, struct arena *arena, const struct pool_snapshot *snapshot)
{
    const struct pool_reading *reading = snapshot->reading;
    const struct series *series = &snapshot->series;
    int64_t oldest_ms = snapshot->backlog.oldest_ms;
    write_health(out, &snapshot->health);
    buffer_printf(out, "\nqueued     %" PRId64 "\n", reading->queued);
    if (reading->queued)
        buffer_printf(out, "oldest     %s\n",
                      oldest_ms == FIGURE_UNKNOWN ? "not known" : duration_text(arena, oldest_ms));
    buffer_printf(out, "running    %" PRId64 "\n", reading->running);
    buffer_printf(out, "workers    %" PRId64 "\n", snapshot->workers);
    buffer_printf(out, "scheduler  %s\n", reading->has_scheduler ? "active" : "none");
    buffer_printf(out, "explain    %s\n", reading->explain_actions ? "on" : "off");
    write_memory(out, snapshot);
    buffer_add_text(out, "store      ");
    end_line_with(out, space_describe(arena, snapshot->store));
    write_outcomes(out, series);
    if (series->period_count) {
        write_times(out, arena, "waits", &series->periods[series->period_count - 1].wait);
        write_times(out, arena, "runs", &series->periods[series->period_count - 1].run);
    }
}
