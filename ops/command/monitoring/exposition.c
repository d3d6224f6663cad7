#include "ops/command/monitoring/exposition.h"

#include <math.h>

void exposition_write(const struct scrape *scrape, const struct metric *metrics, size_t count)
{
    for (const struct metric *metric = metrics; metric < metrics + count; metric++) {
        buffer_printf(scrape->out, "# HELP sandpool_%s %s\n# TYPE sandpool_%s %s\n", metric->name,
                      metric->help, metric->name, metric->type);
        if (metric->write)
            metric->write(scrape, metric->name);
        else
            exposition_sample(scrape, metric->name, "", metric->figure);
    }
}

void exposition_sample(const struct scrape *scrape, const char *name, const char *labels,
                       double figure)
{
    buffer_printf(scrape->out, "sandpool_%s%s%s%s %s\n", name, *labels ? "{" : "", labels,
                  *labels ? "}" : "",
                  isnan(figure) ? "NaN" : arena_printf(scrape->arena, "%.15g", figure));
}

void exposition_histogram(const struct scrape *scrape, const char *name, const char *labels,
                          const struct time_buckets *buckets)
{
    struct arena *arena = scrape->arena;
    double count = 0;
    for (size_t i = 0; i <= buckets->bound_count; i++) {
        const char *le = i < buckets->bound_count
                             ? arena_printf(arena, "%g", (double)buckets->bounds_ms[i] / 1000)
                             : "+Inf";
        count += (double)buckets->counts[i];
        exposition_sample(scrape, arena_printf(arena, "%s_bucket", name),
                          arena_printf(arena, "%s,le=\"%s\"", labels, le), count);
    }
    exposition_sample(scrape, arena_printf(arena, "%s_sum", name), labels, buckets->sum_s);
    exposition_sample(scrape, arena_printf(arena, "%s_count", name), labels, count);
}

const char *exposition_label(const struct scrape *scrape, const char *name, const char *text)
{
    return arena_printf(scrape->arena, "%s=\"%s\"", name, text);
}
