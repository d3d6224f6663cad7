#include "ops/command/dashboard/metrics.h"

#include <math.h>

#include "ops/command/monitoring/exposition.h"
#include "ops/command/snapshot/snapshot.h"

/* The least that any node reports. */
struct store_gauges {
    double total_bytes, free_bytes, total_inodes, free_inodes;
};

static const struct pool_snapshot *snapshot_of(const struct scrape *scrape)
{
    return scrape->subject;
}

/* A figure that is not known is NaN, which fires no alert and leaves a gap in a graph. */
static double number(int64_t figure)
{
    return figure == FIGURE_UNKNOWN ? NAN : (double)figure;
}

static double seconds(int64_t ms)
{
    return number(ms) / 1000;
}

static struct store_gauges least_store(const struct pool_reading *reading)
{
    struct store_gauges least = {NAN, NAN, NAN, NAN};
    for (size_t i = 0; i < reading->node_count; i++) {
        const struct store_space *store = reading->nodes[i].store;
        if (!store)
            continue;
        least.total_bytes = fmin(least.total_bytes, number(store->total_bytes));
        least.free_bytes = fmin(least.free_bytes, number(store->free_bytes));
        least.total_inodes = fmin(least.total_inodes, number(store->total_inodes));
        least.free_inodes = fmin(least.free_inodes, number(store->free_inodes));
    }
    return least;
}

static int busy_workers(const struct pool_reading *reading)
{
    int busy = 0;
    for (size_t i = 0; i < reading->node_count; i++) {
        const struct listed_node *node = &reading->nodes[i];
        for (size_t j = 0; node->presence != PRESENCE_LOST && j < node->job_count; j++)
            busy += node->jobs[j].on_worker;
    }
    return busy;
}

static void write_store_states(const struct scrape *scrape, const char *name)
{
    const struct pool_reading *reading = snapshot_of(scrape)->reading;
    int counts[SPACE_STATES] = {0};
    for (size_t i = 0; i < reading->node_count; i++)
        if (reading->nodes[i].store)
            counts[reading->nodes[i].store->state]++;
    for (size_t i = 0; i < SPACE_STATES; i++)
        exposition_sample(scrape, name, exposition_label(scrape, "state", space_states[i]),
                          counts[i]);
}

static void write_nodes(const struct scrape *scrape, const char *name)
{
    const struct pool_reading *reading = snapshot_of(scrape)->reading;
    int counts[PRESENCES] = {0};
    for (size_t i = 0; i < reading->node_count; i++)
        counts[reading->nodes[i].presence]++;
    for (size_t i = 0; i < PRESENCES; i++)
        exposition_sample(scrape, name, exposition_label(scrape, "state", reading_presences[i]),
                          counts[i]);
}

static void write_depths(const struct scrape *scrape, const char *name)
{
    const struct backlog_row *rows = snapshot_of(scrape)->backlog.priorities;
    for (size_t i = 0; i < COUNTERS_PRIORITIES; i++)
        exposition_sample(scrape, name, exposition_label(scrape, "priority", rows[i].priority),
                          number(rows[i].queued));
}

static void write_ages(const struct scrape *scrape, const char *name)
{
    const struct backlog_row *rows = snapshot_of(scrape)->backlog.priorities;
    for (size_t i = 0; i < COUNTERS_PRIORITIES; i++)
        exposition_sample(scrape, name, exposition_label(scrape, "priority", rows[i].priority),
                          seconds(rows[i].oldest_ms));
}

/* Zeros are written too: increase() misses the first count of a series that appears with it. */
static void write_jobs(const struct scrape *scrape, const char *name)
{
    const struct total_counts *totals = &snapshot_of(scrape)->reading->totals;
    for (size_t i = 0; i < totals->op_count; i++)
        for (size_t j = 0; j < COUNTERS_STATUSES; j++)
            exposition_sample(scrape, name,
                              arena_printf(scrape->arena, "op=\"%s\",status=\"%s\"",
                                           totals->ops[i].op, counters_statuses[j]),
                              number(totals->ops[i].outcomes[j]));
}

static void write_errors(const struct scrape *scrape, const char *name)
{
    const struct total_counts *totals = &snapshot_of(scrape)->reading->totals;
    for (size_t i = 0; i < totals->error_count; i++)
        exposition_sample(scrape, name, exposition_label(scrape, "code", totals->errors[i].code),
                          number(totals->errors[i].count));
}

static void write_histogram(const struct scrape *scrape, const char *name, size_t priority,
                            const struct wide_histogram *histogram)
{
    const struct bucket_bounds *bounds = &snapshot_of(scrape)->reading->bounds;
    exposition_histogram(scrape, name,
                         exposition_label(scrape, "priority", counters_priorities[priority]),
                         &(struct time_buckets){bounds->count, bounds->ms, histogram->buckets,
                                                seconds(histogram->sum_ms)});
}

static void write_waits(const struct scrape *scrape, const char *name)
{
    for (size_t i = 0; i < COUNTERS_PRIORITIES; i++)
        write_histogram(scrape, name, i, &snapshot_of(scrape)->reading->totals.wait[i]);
}

static void write_runs(const struct scrape *scrape, const char *name)
{
    for (size_t i = 0; i < COUNTERS_PRIORITIES; i++)
        write_histogram(scrape, name, i, &snapshot_of(scrape)->reading->totals.run[i]);
}

static void write_percentiles(const struct scrape *scrape, const char *name,
                              const struct percentiles *times)
{
    static const char *const names[] = {"p50", "p95", "p99", "max"};
    const int64_t figures[] = {times->p50, times->p95, times->p99, times->max};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        exposition_sample(scrape, name, exposition_label(scrape, "percentile", names[i]),
                          times->count ? seconds(figures[i]) : NAN);
}

static void write_recent_waits(const struct scrape *scrape, const char *name)
{
    write_percentiles(scrape, name, &snapshot_of(scrape)->series.periods[0].wait);
}

static void write_recent_runs(const struct scrape *scrape, const char *name)
{
    write_percentiles(scrape, name, &snapshot_of(scrape)->series.periods[0].run);
}

void metrics_write(struct buffer *out, struct arena *arena, const struct pool_reading *reading)
{
    const struct pool_snapshot snapshot = snapshot_build(arena, reading);
    const struct store_gauges least = least_store(reading);
    /* With Redis down, only the first is written. */
    const struct metric metrics[] = {
        {"up", "gauge", "Whether Redis could be read.", .figure = !reading->error},
        {"healthy", "gauge", "Whether the pool can take and start jobs.",
         .figure = snapshot.health.healthy},
        {"scheduler_active", "gauge", "Whether a scheduler holds the lease.",
         .figure = reading->has_scheduler},
        {"jobs_queued", "gauge", "Jobs waiting, whether or not a scheduler has read them.",
         .figure = number(reading->queued)},
        {"jobs_queued_oldest_age_seconds", "gauge",
         "Age of the oldest waiting job, whether or not a scheduler has read it.",
         .figure = seconds(snapshot.backlog.oldest_ms)},
        {"jobs_running", "gauge", "Jobs that a node holds.", .figure = number(reading->running)},
        {"queue_depth", "gauge", "Waiting jobs whose priority is known.", .write = write_depths},
        {"queue_oldest_age_seconds", "gauge", "Age of the oldest waiting job of a priority.",
         .write = write_ages},
        {"nodes", "gauge", "Nodes; a lost one is counted for ten minutes.", .write = write_nodes},
        {"workers", "gauge", "Workers of live nodes.", .figure = number(snapshot.workers)},
        {"workers_busy", "gauge", "Workers of live nodes that hold a job.",
         .figure = busy_workers(reading)},
        {"jobs_total", "counter", "Results published.", .write = write_jobs},
        {"job_errors_total", "counter", "Results with an error code.", .write = write_errors},
        {"job_wait_seconds", "histogram",
         "Time from a job's arrival to its last assignment to a node.", .write = write_waits},
        {"job_run_seconds", "histogram", "Time that programs ran.", .write = write_runs},
        {"recent_wait_seconds", "gauge", "Waits of the last five minutes.",
         .write = write_recent_waits},
        {"recent_run_seconds", "gauge", "Run times of the last five minutes.",
         .write = write_recent_runs},
        {"attempts_lost_total", "counter", "Attempts that ended without a result.",
         .figure = number(reading->totals.attempts_lost)},
        {"nodes_lost_total", "counter", "Nodes whose lease ran out.",
         .figure = number(reading->totals.nodes_lost)},
        {"dead_letters_total", "counter", "Dead letters written.",
         .figure = number(reading->totals.dead_letters)},
        {"dead_letters_kept", "gauge", "Dead letters that Redis holds.",
         .figure = number(reading->letters_kept)},
        {"redis_used_bytes", "gauge", "Memory that Redis uses.",
         .figure = number(snapshot.used_bytes)},
        {"redis_max_bytes", "gauge", "Redis's maxmemory; 0 for no limit.",
         .figure = number(snapshot.max_bytes)},
        {"reply_bytes", "gauge", "Bytes charged to the reply budget.",
         .figure = number(reading->reply_bytes)},
        {"store_nodes", "gauge", "Live nodes, by how they find the store.",
         .write = write_store_states},
        {"store_size_bytes", "gauge", "Size of the store's file system.",
         .figure = least.total_bytes},
        {"store_free_bytes", "gauge", "Room on the store's file system.",
         .figure = least.free_bytes},
        {"store_inodes", "gauge", "Its inodes; 0 if it has none.", .figure = least.total_inodes},
        {"store_free_inodes", "gauge", "Its free inodes.", .figure = least.free_inodes},
    };
    exposition_write(&(struct scrape){out, arena, &snapshot}, metrics,
                     reading->error ? 1 : COUNT_OF(metrics));
}
