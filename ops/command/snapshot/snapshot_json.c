#include "ops/command/snapshot/snapshot_json.h"

static struct value *push_map(struct value *list)
{
    return value_push(list, value_new(list->arena, VALUE_MAP));
}

static void set_if_known(struct value *map, const char *key, int64_t figure)
{
    if (figure != FIGURE_UNKNOWN)
        value_set_int(map, key, figure);
}

static void set_figure_or_null(struct value *map, const char *key, int64_t figure)
{
    value_set_new(map, key, VALUE_NIL);
    set_if_known(map, key, figure);
}

static void set_text_or_null(struct value *map, const char *key, const char *text)
{
    value_set_new(map, key, VALUE_NIL);
    value_set_str(map, key, text);
}

static void add_redis(struct value *json, const struct pool_snapshot *snapshot)
{
    struct value *redis = value_set_new(json, "redis", VALUE_MAP);
    value_set_bool(redis, "up", !snapshot->reading->error);
    set_text_or_null(redis, "error", snapshot->reading->error);
    if (snapshot->reading->error)
        return;
    set_figure_or_null(redis, "used_bytes", snapshot->used_bytes);
    set_figure_or_null(redis, "max_bytes", snapshot->max_bytes);
    value_set_int(redis, "reply_bytes", snapshot->reading->reply_bytes);
}

static void add_label(struct value *map, const struct job_label *label)
{
    value_set_str(map, "id", label->id);
    value_set_str(map, "op", label->op);
    value_set_str(map, "conversation", label->conversation);
    value_set_str(map, "tenant", label->tenant);
    set_text_or_null(map, "explain", label->explain);
}

static void add_failures(struct value *json, const struct pool_reading *reading)
{
    struct value *list = value_set_new(json, "failures", VALUE_LIST);
    for (size_t i = 0; i < reading->failure_count; i++) {
        const struct failed_job *failure = &reading->failures[i];
        struct value *map = push_map(list);
        value_set_int(map, "time_ms", failure->time_ms);
        value_set_str(map, "status", failure->status);
        value_set_str(map, "code", failure->code);
        add_label(map, &failure->label);
    }
    value_set_bool(json, "failures_cut", reading->failures_cut);
}

static void add_letters(struct value *json, const struct pool_reading *reading)
{
    value_set_int(json, "dead_count", reading->letters_kept);
    struct value *list = value_set_new(json, "dead", VALUE_LIST);
    for (size_t i = 0; i < reading->letter_count; i++) {
        struct value *map = push_map(list);
        value_set_int(map, "time_ms", reading->letters[i].time_ms);
        value_set_str(map, "entry", reading->letters[i].entry);
        value_set_str(map, "reason", reading->letters[i].reason);
    }
}

static void add_rows(struct value *json, const char *key, const struct backlog_row *rows,
                     size_t count)
{
    struct value *list = value_set_new(json, key, VALUE_LIST);
    for (size_t i = 0; i < count; i++) {
        struct value *map = push_map(list);
        value_set_str(map, "tenant", rows[i].tenant);
        value_set_str(map, "priority", rows[i].priority);
        value_set_int(map, "queued", rows[i].queued);
        value_set_int(map, "held", rows[i].held);
        value_set_int(map, "oldest_ms", rows[i].oldest_ms);
    }
}

static void add_backlog(struct value *json, const struct pool_backlog *backlog)
{
    add_rows(json, "priorities", backlog->priorities, COUNTERS_PRIORITIES);
    add_rows(json, "tenants", backlog->tenants, backlog->tenant_count);
    value_set_int(json, "uncounted", backlog->uncounted);
    set_figure_or_null(json, "oldest_ms", backlog->oldest_ms);
}

static void add_store(struct value *owner, const struct store_space *store)
{
    struct value *map = value_set_new(owner, "store", store ? VALUE_MAP : VALUE_NIL);
    if (!store)
        return;
    set_figure_or_null(map, "time_ms", store->time_ms);
    set_figure_or_null(map, "total_bytes", store->total_bytes);
    set_figure_or_null(map, "free_bytes", store->free_bytes);
    set_figure_or_null(map, "total_inodes", store->total_inodes);
    set_figure_or_null(map, "free_inodes", store->free_inodes);
    set_text_or_null(map, "error", store->error);
    value_set_str(map, "state", space_states[store->state]);
}

static void add_job(struct value *list, const struct running_job *job)
{
    struct value *map = push_map(list);
    value_set_str(map, "lane", job->on_worker ? "worker" : "clerk");
    set_figure_or_null(map, "worker", job->worker);
    set_if_known(map, "attempt", job->attempt);
    value_set_int(map, "running_ms", job->running_ms);
    add_label(map, &job->label);
}

static void add_node(struct value *list, const struct listed_node *node)
{
    struct value *map = push_map(list);
    value_set_str(map, "name", node->name);
    value_set_str(map, "state", reading_presences[node->presence]);
    value_set_str(map, "version", node->version);
    set_if_known(map, "workers", node->workers);
    set_if_known(map, "clerks", node->clerks);
    set_if_known(map, "since_ms", node->since_ms);
    struct value *jobs = value_set_new(map, "jobs", VALUE_LIST);
    for (size_t i = 0; i < node->job_count; i++)
        add_job(jobs, &node->jobs[i]);
    add_store(map, node->store);
}

/* A period also has the slowest time, and how many there were. */
static void add_times(struct value *owner, const char *key, const struct percentiles *times,
                      bool of_period)
{
    struct value *map = value_set_new(owner, key, times->count ? VALUE_MAP : VALUE_NIL);
    if (!times->count)
        return;
    value_set_int(map, "p50", times->p50);
    value_set_int(map, "p95", times->p95);
    value_set_int(map, "p99", times->p99);
    if (!of_period)
        return;
    value_set_int(map, "max", times->max);
    value_set_int(map, "count", times->count);
}

static void add_point(struct value *list, const struct series_point *point)
{
    struct value *map = push_map(list);
    value_set_int(map, "time_ms", point->time_ms);
    struct value *outcomes = value_set_new(map, "outcomes", VALUE_MAP);
    for (size_t i = 0; i < COUNTERS_STATUSES; i++)
        value_set_int(outcomes, counters_statuses[i], point->outcomes[i]);
    add_times(map, "wait_ms", &point->wait, false);
    add_times(map, "run_ms", &point->run, false);
}

static void add_series(struct value *json, const struct series *series, int64_t step_ms)
{
    struct value *map = value_set_new(json, "series", VALUE_MAP);
    value_set_int(map, "step_ms", step_ms);
    struct value *points = value_set_new(map, "points", VALUE_LIST);
    for (size_t i = 0; i < series->point_count; i++)
        add_point(points, &series->points[i]);
    struct value *periods = value_set_new(map, "periods", VALUE_LIST);
    for (size_t i = 0; i < series->period_count; i++) {
        struct value *period = push_map(periods);
        value_set_int(period, "minutes", (int64_t)series->periods[i].minutes);
        add_times(period, "wait_ms", &series->periods[i].wait, true);
        add_times(period, "run_ms", &series->periods[i].run, true);
    }
}

static void add_pool(struct value *json, const struct pool_snapshot *snapshot)
{
    const struct pool_reading *reading = snapshot->reading;
    value_set_int(json, "now_ms", reading->now_ms);
    value_set_bool(json, "scheduler", reading->has_scheduler);
    value_set_int(json, "queued", reading->queued);
    value_set_int(json, "running", reading->running);
    add_failures(json, reading);
    add_letters(json, reading);
    value_set_bool(json, "explain_actions", reading->explain_actions);
    add_backlog(json, &snapshot->backlog);
    value_set_int(json, "workers", snapshot->workers);
    struct value *nodes = value_set_new(json, "nodes", VALUE_LIST);
    for (size_t i = 0; i < reading->node_count; i++)
        add_node(nodes, &reading->nodes[i]);
    add_store(json, snapshot->store);
    add_series(json, &snapshot->series, reading->step_ms);
}

static void add_health(struct value *json, const struct health *health)
{
    value_set_bool(json, "healthy", health->healthy);
    struct value *list = value_set_new(json, "problems", VALUE_LIST);
    for (size_t i = 0; i < health->problem_count; i++) {
        struct value *map = push_map(list);
        value_set_str(map, "level", health_levels[health->problems[i].level]);
        value_set_str(map, "text", health->problems[i].text);
    }
}

struct value *snapshot_json(struct arena *arena, const struct pool_snapshot *snapshot)
{
    struct value *json = value_new(arena, VALUE_MAP);
    add_redis(json, snapshot);
    if (!snapshot->reading->error)
        add_pool(json, snapshot);
    add_health(json, &snapshot->health);
    return json;
}
