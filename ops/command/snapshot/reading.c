#include "ops/command/snapshot/reading.h"

const char *const reading_presences[] = {"up", "draining", "lost"};

/* Room for as many items as the list has. */
static void *room_for(struct arena *arena, const struct value *list, size_t item_size,
                      size_t *count)
{
    *count = value_count(list);
    return arena_alloc(arena, *count * item_size);
}

static struct job_label decode_label(const struct value *map, bool explains)
{
    return (struct job_label){
        .id = value_get_str(map, "id"),
        .op = value_get_str(map, "op"),
        .conversation = value_get_str(map, "conversation"),
        .tenant = value_get_str(map, "tenant"),
        .explain = explains ? value_get_str(map, "explain") : NULL,
    };
}

static struct running_job decode_job(const struct value *map, bool explains)
{
    return (struct running_job){
        .label = decode_label(map, explains),
        .on_worker = same(value_get_str(map, "lane"), "worker"),
        .worker = value_get_int(map, "worker", FIGURE_UNKNOWN),
        .attempt = value_get_int(map, "attempt", FIGURE_UNKNOWN),
        .running_ms = value_get_int(map, "running_ms", 0),
    };
}

static struct listed_node decode_node(struct arena *arena, const struct value *map, bool explains)
{
    struct listed_node node = {
        .name = value_get_str(map, "name"),
        .version = value_get_str(map, "version"),
        .workers = value_get_int(map, "workers", FIGURE_UNKNOWN),
        .clerks = value_get_int(map, "clerks", FIGURE_UNKNOWN),
        .since_ms = value_get_int(map, "since_ms", FIGURE_UNKNOWN),
        .store = space_decode(arena, value_get(map, "store")),
    };
    while (node.presence < PRESENCE_LOST &&
           !same(value_get_str(map, "state"), reading_presences[node.presence]))
        node.presence++;
    const struct value *jobs = value_get(map, "jobs");
    node.jobs = room_for(arena, jobs, sizeof *node.jobs, &node.job_count);
    for (size_t i = 0; i < node.job_count; i++)
        node.jobs[i] = decode_job(value_at(jobs, i), explains);
    return node;
}

static struct failed_job decode_failure(const struct value *map, bool explains)
{
    return (struct failed_job){
        .label = decode_label(map, explains),
        .time_ms = value_get_int(map, "time_ms", 0),
        .status = value_get_str(map, "status"),
        .code = value_get_str(map, "code"),
    };
}

static struct dead_letter decode_letter(const struct value *map)
{
    return (struct dead_letter){
        .time_ms = value_get_int(map, "time_ms", 0),
        .entry = value_get_str(map, "entry"),
        .reason = value_get_str(map, "reason"),
    };
}

static struct waiting_group decode_group(const struct value *map)
{
    return (struct waiting_group){
        .tenant = value_get_str(map, "tenant"),
        .priority = value_get_str(map, "priority"),
        .queued = value_get_int(map, "queued", 0),
        .held = value_get_int(map, "held", 0),
        .since_ms = value_get_int(map, "since_ms", FIGURE_UNKNOWN),
    };
}

static struct waiting_count decode_waiting(struct arena *arena, const struct value *map)
{
    struct waiting_count count = {
        .whole = value_get_bool(map, "whole", false),
        .since_ms = value_get_int(map, "since_ms", FIGURE_UNKNOWN),
    };
    for (size_t i = 0; i < COUNTERS_PRIORITIES; i++)
        count.priorities[i] = decode_group(value_at(value_get(map, "priorities"), i));
    const struct value *tenants = value_get(map, "tenants");
    count.tenants = room_for(arena, tenants, sizeof *count.tenants, &count.tenant_count);
    for (size_t i = 0; i < count.tenant_count; i++)
        count.tenants[i] = decode_group(value_at(tenants, i));
    return count;
}

static void decode_lists(struct pool_reading *reading, struct arena *arena,
                         const struct value *answer)
{
    const struct value *nodes = value_get(answer, "nodes");
    reading->nodes = room_for(arena, nodes, sizeof *reading->nodes, &reading->node_count);
    for (size_t i = 0; i < reading->node_count; i++)
        reading->nodes[i] = decode_node(arena, value_at(nodes, i), reading->explain_actions);

    const struct value *failures = value_get(answer, "failures");
    reading->failures =
        room_for(arena, failures, sizeof *reading->failures, &reading->failure_count);
    for (size_t i = 0; i < reading->failure_count; i++)
        reading->failures[i] = decode_failure(value_at(failures, i), reading->explain_actions);

    const struct value *letters = value_get(answer, "dead");
    reading->letters = room_for(arena, letters, sizeof *reading->letters, &reading->letter_count);
    for (size_t i = 0; i < reading->letter_count; i++)
        reading->letters[i] = decode_letter(value_at(letters, i));
}

static void decode_counters(struct pool_reading *reading, struct arena *arena,
                            const struct value *answer, const struct value *minutes)
{
    const struct value *bounds_ms = value_get(answer, "bounds_ms");
    struct bucket_bounds *bounds = &reading->bounds;
    bounds->ms = room_for(arena, bounds_ms, sizeof *bounds->ms, &bounds->count);
    for (size_t i = 0; i < bounds->count; i++)
        bounds->ms[i] = value_int(value_at(bounds_ms, i), 0);

    reading->totals = counters_decode_totals(arena, value_get(answer, "totals"), bounds);
    reading->minutes = room_for(arena, minutes, sizeof *reading->minutes, &reading->minute_count);
    for (size_t i = 0; i < reading->minute_count; i++)
        reading->minutes[i] =
            counters_decode_minute(arena, value_pairs(arena, value_at(minutes, i)), bounds);
}

const struct value *reading_minute_keys(const struct value *answer)
{
    return value_get(answer, "minute_keys");
}

struct pool_reading reading_decode(struct arena *arena, const struct value *answer,
                                   const struct value *minutes)
{
    const struct value *census = value_get(answer, "census");
    bool explains_by_default = value_get_bool(census, "explain_actions", true);
    struct pool_reading reading = {
        .now_ms = value_get_int(answer, "now_ms", 0),
        .used_bytes = value_get_int(answer, "used_bytes", 0),
        .max_bytes = value_get_int(answer, "max_bytes", 0),
        .reply_bytes = value_get_int(answer, "reply_bytes", 0),
        .eviction_policy = value_get_str(answer, "policy"),
        .has_scheduler = value_get_bool(answer, "scheduler", false),
        .explain_actions = value_get_int(answer, "explain_actions", explains_by_default),
        .queued = value_get_int(answer, "queued", 0),
        .running = value_get_int(answer, "running", 0),
        .census = decode_waiting(arena, census),
        .survey = decode_waiting(arena, value_get(answer, "survey")),
        .failures_cut = value_get_bool(answer, "failures_cut", false),
        .letters_kept = value_get_int(answer, "dead_count", 0),
        .step_ms = value_get_int(answer, "step_ms", 1),
    };
    decode_lists(&reading, arena, answer);
    decode_counters(&reading, arena, answer, minutes);
    return reading;
}
