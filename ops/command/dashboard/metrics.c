#include "ops/command/dashboard/metrics.h"

#include <math.h>
#include <string.h>

#include "common/protocol/operations.h"
#include "ops/command/dashboard/series.h"
#include "ops/command/dashboard/snapshot.h"
#include "ops/command/dashboard/space.h"
#include "ops/command/dashboard/timings.h"

struct scrape {
    struct buffer *out;
    struct arena *arena;
    const struct value *snapshot, *totals, *bounds;
};

struct metric {
    const char *name, *type;
    void (*write)(const struct scrape *scrape, const struct metric *metric);
    const char *key; /* tells `write` where the figure is */
    const char *help;
};

static void sample(const struct scrape *scrape, const char *name, const char *labels, double figure)
{
    buffer_printf(scrape->out, "sandpool_%s%s%s%s %s\n", name, *labels ? "{" : "", labels,
                  *labels ? "}" : "",
                  isnan(figure) ? "NaN" : arena_printf(scrape->arena, "%.15g", figure));
}

/* The same number, in seconds if its key says that it is in milliseconds. */
static double figure_of(const struct value *map, const char *key)
{
    double figure = (double)value_get_int(map, key, value_get_bool(map, key, false));
    return strstr(key, "_ms") ? figure / 1000 : figure;
}

/* A figure that is not known is NaN, which fires no alert and leaves a gap in a graph. */
static double gauge_of(const struct value *map, const char *key)
{
    return value_get(map, key) ? figure_of(map, key) : NAN;
}

static void write_pool(const struct scrape *scrape, const struct metric *metric)
{
    sample(scrape, metric->name, "", gauge_of(scrape->snapshot, metric->key));
}

static void write_redis(const struct scrape *scrape, const struct metric *metric)
{
    sample(scrape, metric->name, "", gauge_of(value_get(scrape->snapshot, "redis"), metric->key));
}

static void write_store(const struct scrape *scrape, const struct metric *metric)
{
    const struct value *nodes = value_get(scrape->snapshot, "nodes");
    double least = NAN;
    for (size_t i = 0; i < value_count(nodes); i++)
        least = fmin(least, gauge_of(value_get(value_at(nodes, i), "store"), metric->key));
    sample(scrape, metric->name, "", least);
}

static void write_store_states(const struct scrape *scrape, const struct metric *metric)
{
    const struct value *nodes = value_get(scrape->snapshot, "nodes");
    for (const char *const *state = space_states; *state; state++) {
        int count = 0;
        for (size_t i = 0; i < value_count(nodes); i++)
            count += same(value_get_str(value_get(value_at(nodes, i), "store"), "state"), *state);
        sample(scrape, metric->name, arena_printf(scrape->arena, "state=\"%s\"", *state), count);
    }
}

static void write_recent(const struct scrape *scrape, const struct metric *metric)
{
    static const char *const names[] = {"p50", "p95", "p99", "max"};
    const struct value *periods = value_get(value_get(scrape->snapshot, "series"), "periods");
    const struct value *times = value_get(value_at(periods, 0), metric->key);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sample(scrape, metric->name, arena_printf(scrape->arena, "percentile=\"%s\"", names[i]),
               gauge_of(times, names[i]) / 1000);
}

static void write_total(const struct scrape *scrape, const struct metric *metric)
{
    sample(scrape, metric->name, "", figure_of(scrape->totals, metric->key));
}

static void write_priorities(const struct scrape *scrape, const struct metric *metric)
{
    const struct value *rows = value_get(scrape->snapshot, "priorities");
    for (size_t i = 0; i < value_count(rows); i++) {
        const struct value *row = value_at(rows, i);
        sample(scrape, metric->name,
               arena_printf(scrape->arena, "priority=\"%s\"", value_get_str(row, "priority")),
               figure_of(row, metric->key));
    }
}

static int count_where(const struct value *list, const char *key, const char *text)
{
    int count = 0;
    for (size_t i = 0; i < value_count(list); i++)
        count += same(value_get_str(value_at(list, i), key), text);
    return count;
}

static void write_nodes(const struct scrape *scrape, const struct metric *metric)
{
    static const char *const states[] = {"up", "draining", "lost"};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        sample(scrape, metric->name, arena_printf(scrape->arena, "state=\"%s\"", states[i]),
               count_where(value_get(scrape->snapshot, "nodes"), "state", states[i]));
}

static void write_busy(const struct scrape *scrape, const struct metric *metric)
{
    const struct value *nodes = value_get(scrape->snapshot, "nodes");
    int busy = 0;
    for (size_t i = 0; i < value_count(nodes); i++)
        if (!same(value_get_str(value_at(nodes, i), "state"), "lost"))
            busy += count_where(value_get(value_at(nodes, i), "jobs"), "lane", "worker");
    sample(scrape, metric->name, "", busy);
}

/* Zeros are written too: increase() misses the first count of a series that appears with it. */
static void write_op(const struct scrape *scrape, const struct metric *metric, const char *op)
{
    for (const char *const *status = series_statuses; *status; status++)
        sample(scrape, metric->name,
               arena_printf(scrape->arena, "op=\"%s\",status=\"%s\"", op, *status),
               figure_of(scrape->totals, arena_printf(scrape->arena, "jobs:%s:%s", op, *status)));
}

static void write_jobs(const struct scrape *scrape, const struct metric *metric)
{
    for (const struct operation *op = operations; op->name; op++)
        write_op(scrape, metric, op->name);
    write_op(scrape, metric, "unknown");
}

static void write_errors(const struct scrape *scrape, const struct metric *metric)
{
    static const char *const alerted[] = {"errors:overloaded", "errors:expired"};
    struct value *counts = value_new(scrape->arena, VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(alerted); i++)
        value_set_int(counts, alerted[i], 0);
    if (value_is(scrape->totals, VALUE_MAP))
        value_merge(counts, scrape->totals);
    for (size_t i = 0; i < value_count(counts); i++) {
        const char *field = value_key_at(counts, i);
        const char *code = starts_with(field, metric->key) ? field + strlen(metric->key) : NULL;
        if (code && !code[strspn(code, "abcdefghijklmnopqrstuvwxyz_")])
            sample(scrape, metric->name, arena_printf(scrape->arena, "code=\"%s\"", code),
                   (double)value_int(value_at(counts, i), 0));
    }
}

static void write_histogram(const struct scrape *scrape, const struct metric *metric,
                            const char *priority)
{
    struct arena *arena = scrape->arena;
    const char *series = arena_printf(arena, "%s:%s", metric->key, priority);
    const char *label = arena_printf(arena, "priority=\"%s\"", priority);
    double count = 0;
    for (size_t i = 0; i <= value_count(scrape->bounds); i++) {
        const struct value *bound = value_at(scrape->bounds, i);
        const char *le =
            bound ? arena_printf(arena, "%g", (double)value_int(bound, 0) / 1000) : "+Inf";
        count += (double)timings_wide_bucket(scrape->totals, series, scrape->bounds, i);
        sample(scrape, arena_printf(arena, "%s_bucket", metric->name),
               arena_printf(arena, "%s,le=\"%s\"", label, le), count);
    }
    sample(scrape, arena_printf(arena, "%s_sum", metric->name), label,
           figure_of(scrape->totals, arena_printf(arena, "%s:sum", series)) / 1000);
    sample(scrape, arena_printf(arena, "%s_count", metric->name), label, count);
}

static void write_histograms(const struct scrape *scrape, const struct metric *metric)
{
    write_histogram(scrape, metric, "interactive");
    write_histogram(scrape, metric, "batch");
}

/* With Redis down, only the first is written. */
static const struct metric metrics[] = {
    {"up", "gauge", write_redis, "up", "Whether Redis could be read."},
    {"healthy", "gauge", write_pool, "healthy", "Whether the pool can take and start jobs."},
    {"scheduler_active", "gauge", write_pool, "scheduler", "Whether a scheduler holds the lease."},
    {"jobs_queued", "gauge", write_pool, "queued",
     "Jobs waiting, whether or not a scheduler has read them."},
    {"jobs_queued_oldest_age_seconds", "gauge", write_pool, "oldest_ms",
     "Age of the oldest waiting job, whether or not a scheduler has read it."},
    {"jobs_running", "gauge", write_pool, "running", "Jobs that a node holds."},
    {"queue_depth", "gauge", write_priorities, "queued", "Waiting jobs whose priority is known."},
    {"queue_oldest_age_seconds", "gauge", write_priorities, "oldest_ms",
     "Age of the oldest waiting job of a priority."},
    {"nodes", "gauge", write_nodes, NULL, "Nodes; a lost one is counted for ten minutes."},
    {"workers", "gauge", write_pool, "workers", "Workers of live nodes."},
    {"workers_busy", "gauge", write_busy, NULL, "Workers of live nodes that hold a job."},
    {"jobs_total", "counter", write_jobs, NULL, "Results published."},
    {"job_errors_total", "counter", write_errors, "errors:", "Results with an error code."},
    {"job_wait_seconds", "histogram", write_histograms, "wait",
     "Time from a job's arrival to its last assignment to a node."},
    {"job_run_seconds", "histogram", write_histograms, "run", "Time that programs ran."},
    {"recent_wait_seconds", "gauge", write_recent, "wait_ms", "Waits of the last five minutes."},
    {"recent_run_seconds", "gauge", write_recent, "run_ms", "Run times of the last five minutes."},
    {"attempts_lost_total", "counter", write_total, "attempts_lost",
     "Attempts that ended without a result."},
    {"nodes_lost_total", "counter", write_total, "nodes_lost", "Nodes whose lease ran out."},
    {"dead_letters_total", "counter", write_total, "dead_letters", "Dead letters written."},
    {"dead_letters_kept", "gauge", write_pool, "dead_count", "Dead letters that Redis holds."},
    {"redis_used_bytes", "gauge", write_redis, "used_bytes", "Memory that Redis uses."},
    {"redis_max_bytes", "gauge", write_redis, "max_bytes", "Redis's maxmemory; 0 for no limit."},
    {"reply_bytes", "gauge", write_redis, "reply_bytes", "Bytes charged to the reply budget."},
    {"store_nodes", "gauge", write_store_states, NULL, "Live nodes, by how they find the store."},
    {"store_size_bytes", "gauge", write_store, "total_bytes", "Size of the store's file system."},
    {"store_free_bytes", "gauge", write_store, "free_bytes", "Room on the store's file system."},
    {"store_inodes", "gauge", write_store, "total_inodes", "Its inodes; 0 if it has none."},
    {"store_free_inodes", "gauge", write_store, "free_inodes", "Its free inodes."},
};

void metrics_write(struct buffer *out, struct arena *arena, const struct value *reading)
{
    struct scrape scrape = {out, arena, snapshot_build(arena, reading),
                            value_get(reading, "totals"), value_get(reading, "bounds_ms")};
    size_t count = value_get(reading, "error") ? 1 : COUNT_OF(metrics);
    for (const struct metric *metric = metrics; metric < metrics + count; metric++) {
        buffer_printf(out, "# HELP sandpool_%s %s\n# TYPE sandpool_%s %s\n", metric->name,
                      metric->help, metric->name, metric->type);
        metric->write(&scrape, metric);
    }
}
