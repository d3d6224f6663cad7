#include "ops/command/dashboard/status.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/text.h"
#include "ops/command/dashboard/series.h"
#include "ops/command/dashboard/snapshot.h"
#include "ops/command/dashboard/source.h"
#include "ops/command/dashboard/space.h"
#include "ops/command/terminal/terminal.h"

enum { SILENCE_MS = 10000, MAX_COLUMNS = 8, FEW_ROWS = 10 };

static void show_uncounted(struct buffer *out, const struct value *snapshot)
{
    int64_t jobs = value_get_int(snapshot, "uncounted", 0);
    if (jobs)
        buffer_printf(out, "(%" PRId64 " waiting, of a priority that is not known yet)\n", jobs);
}

static void show_unlisted(struct buffer *out, const struct value *snapshot)
{
    const struct value *rows = value_get(snapshot, "tenants");
    int64_t jobs = value_get_int(snapshot, "queued", 0) - value_get_int(snapshot, "uncounted", 0);
    for (size_t i = 0; i < value_count(rows); i++)
        jobs -= value_get_int(value_at(rows, i), "queued", 0);
    if (jobs > 0)
        buffer_printf(out, "(%" PRId64 " waiting for tenants that are not listed)\n", jobs);
}

static void show_failures_cut(struct buffer *out, const struct value *snapshot)
{
    if (value_get_bool(snapshot, "failures_cut", false))
        buffer_add_text(out, "(there were more; the newest of each tenant and code are kept)\n");
}

static void show_older_letters(struct buffer *out, const struct value *snapshot)
{
    int64_t older = value_get_int(snapshot, "dead_count", 0) -
                    (int64_t)value_count(value_get(snapshot, "dead"));
    if (older > 0)
        buffer_printf(out, "(Redis holds %" PRId64 " older ones)\n", older);
}

/* A key that ends in _ms is shown as a duration, and time_ms as a local time and an age. */
static const struct section {
    const char *list;
    size_t most_rows;
    struct column {
        const char *title, *key;
    } columns[MAX_COLUMNS];
    void (*show_cut)(struct buffer *out, const struct value *snapshot); /* what the list lacks */
} sections[] = {
    {"priorities",
     SIZE_MAX,
     {{"PRIORITY", "priority"}, {"QUEUED", "queued"}, {"OLDEST", "oldest_ms"}},
     show_uncounted},
    {"tenants",
     FEW_ROWS,
     {{"TENANT", "tenant"},
      {"PRIORITY", "priority"},
      {"QUEUED", "queued"},
      {"OLDEST", "oldest_ms"}},
     show_unlisted},
    {"nodes",
     SIZE_MAX,
     {{"NODE", "name"},
      {"STATE", "state"},
      {"WORKERS", "workers"},
      {"CLERKS", "clerks"},
      {"VERSION", "version"},
      {"STORE", "room"}}},
    {"jobs",
     SIZE_MAX,
     {{"RUNNING", "running_ms"},
      {"NODE", "node"},
      {"WORKER", "worker"},
      {"OP", "op"},
      {"TENANT", "tenant"},
      {"CONVERSATION", "conversation"},
      {"JOB", "id"},
      {"EXPLAIN", "explain"}}},
    {"failures",
     FEW_ROWS,
     {{"FAILED", "time_ms"},
      {"CODE", "code"},
      {"OP", "op"},
      {"TENANT", "tenant"},
      {"CONVERSATION", "conversation"},
      {"JOB", "id"},
      {"EXPLAIN", "explain"}},
     show_failures_cut},
    {"dead",
     FEW_ROWS,
     {{"DEAD LETTER", "time_ms"}, {"ENTRY", "entry"}, {"REASON", "reason"}},
     show_older_letters},
};

/* Three digits are kept, and the rest is cut off, so that no time reads as longer than it was. */
static const char *duration(struct arena *arena, int64_t ms)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"d", 86400000}, {"h", 3600000}, {"min", 60000}, {"s", 1000}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        int64_t whole = ms / units[i].ms, scale = whole < 10 ? 100 : whole < 100 ? 10 : 1;
        int64_t parts = ms % units[i].ms * scale / units[i].ms;
        if (whole >= 2)
            return arena_printf(arena, "%g %s", (double)whole + (double)parts / (double)scale,
                                units[i].name);
    }
    return arena_printf(arena, "%" PRId64 " ms", max_of(ms, 0));
}

static const char *moment(struct arena *arena, int64_t time_ms, int64_t now_ms)
{
    char clock[32] = "";
    struct tm local;
    if (localtime_r(&(time_t){time_ms / 1000}, &local))
        strftime(clock, sizeof clock, "%H:%M:%S %Z", &local);
    return arena_printf(arena, "%s, %s ago", clock, duration(arena, now_ms - time_ms));
}

/* Text comes back escaped. */
static const char *cell(const struct value *snapshot, const struct value *row, const char *key)
{
    struct arena *arena = snapshot->arena;
    const struct value *value = value_get(row, key);
    if (!value)
        return "-";
    if (value_is(value, VALUE_STR)) {
        AUTO_BUFFER struct buffer inert = {0};
        text_escape(&inert, value->bytes, value->size, "");
        return arena_text(arena, buffer_text(&inert));
    }
    int64_t number = value_int(value, 0);
    if (same(key, "time_ms"))
        return moment(arena, number, value_get_int(snapshot, "now_ms", 0));
    if (same(key, "oldest_ms") && !value_get_int(row, "queued", 0))
        return "-";
    return strstr(key, "_ms") ? duration(arena, number) : arena_text(arena, DECIMAL(number));
}

static void show_section(struct buffer *out, const struct value *snapshot,
                         const struct section *section)
{
    const struct value *list = value_get(snapshot, section->list);
    size_t rows = value_count(list) < section->most_rows ? value_count(list) : section->most_rows;
    const struct column *columns = section->columns;
    size_t count = 0;
    int widths[MAX_COLUMNS] = {0};
    for (; count < MAX_COLUMNS && columns[count].key; count++) {
        widths[count] = (int)strlen(columns[count].title);
        for (size_t row = 0; row < rows; row++) {
            const char *text = cell(snapshot, value_at(list, row), columns[count].key);
            widths[count] = (int)max_of(widths[count], (int64_t)strlen(text));
        }
    }
    for (size_t row = 0; rows && row <= rows; row++) {
        buffer_add_text(out, row ? "" : "\n");
        for (size_t i = 0; i < count; i++) {
            bool last = i + 1 == count;
            buffer_printf(out, "%-*s%s", last ? 0 : widths[i],
                          row ? cell(snapshot, value_at(list, row - 1), columns[i].key)
                              : columns[i].title,
                          last ? "\n" : "  ");
        }
    }
    if (rows < value_count(list))
        buffer_printf(out, "(--json has %zu more)\n", value_count(list) - rows);
    if (section->show_cut)
        section->show_cut(out, snapshot);
}

static void show_verdict(struct buffer *out, const struct value *snapshot)
{
    const struct value *problems = value_get(snapshot, "problems");
    if (!value_get_bool(snapshot, "healthy", false))
        buffer_add_text(out, "Not healthy\n");
    else
        buffer_add_text(out, value_count(problems) ? "Healthy, with warnings\n" : "Healthy\n");
    for (size_t i = 0; i < value_count(problems); i++)
        buffer_printf(out, "  %s: %s\n", cell(snapshot, value_at(problems, i), "level"),
                      cell(snapshot, value_at(problems, i), "text"));
}

static void show_hour(struct buffer *out, const struct value *snapshot)
{
    const struct value *points = value_get(value_get(snapshot, "series"), "points");
    int shown = 0;
    buffer_add_text(out, "last hour  ");
    for (const char *const *status = series_statuses; *status; status++) {
        int64_t sum = 0;
        for (size_t i = 0; i < value_count(points); i++)
            sum += value_get_int(value_get(value_at(points, i), "outcomes"), *status, 0);
        if (sum)
            buffer_printf(out, "%s%" PRId64 " %s", shown++ ? ", " : "", sum, *status);
    }
    buffer_add_text(out, shown ? "\n" : "no results\n");
}

static void show_times(struct buffer *out, const struct value *snapshot, const char *title,
                       const char *key)
{
    static const char *const names[] = {"p50", "p95", "p99", "max"};
    const struct value *periods = value_get(value_get(snapshot, "series"), "periods");
    const struct value *times = value_get(value_at(periods, value_count(periods) - 1), key);
    for (size_t i = 0; times && i < COUNT_OF(names); i++)
        buffer_printf(out, "%s%s %s%s", i ? "" : title, names[i],
                      duration(snapshot->arena, value_get_int(times, names[i], 0)),
                      i + 1 < COUNT_OF(names) ? ", " : "\n");
}

static void show_memory(struct buffer *out, const struct value *redis)
{
    int64_t used = value_get_int(redis, "used_bytes", 0),
            most = value_get_int(redis, "max_bytes", 0);
    if (used)
        buffer_printf(out, "redis      %.1f MB", (double)used / MB);
    else
        buffer_add_text(out, "redis      memory not reported");
    if (most)
        buffer_printf(out, " of %" PRId64 " MB", most / MB);
    buffer_add_text(out, "\n");
}

static void show_figures(struct buffer *out, const struct value *snapshot)
{
    buffer_printf(out, "\nqueued     %s\n", cell(snapshot, snapshot, "queued"));
    if (value_get_int(snapshot, "queued", 0))
        buffer_printf(out, "oldest     %s\n",
                      value_get(snapshot, "oldest_ms") ? cell(snapshot, snapshot, "oldest_ms")
                                                       : "not known");
    buffer_printf(out, "running    %s\nworkers    %s\n", cell(snapshot, snapshot, "running"),
                  cell(snapshot, snapshot, "workers"));
    buffer_printf(out, "scheduler  %s\nexplain    %s\n",
                  value_get_bool(snapshot, "scheduler", false) ? "active" : "none",
                  value_get_bool(snapshot, "explain_actions", false) ? "on" : "off");
    show_memory(out, value_get(snapshot, "redis"));
    buffer_printf(out, "store      %s\n", cell(snapshot, snapshot, "room"));
    show_hour(out, snapshot);
    show_times(out, snapshot, "  waits    ", "wait_ms");
    show_times(out, snapshot, "  runs     ", "run_ms");
}

/* Adds `room`, its store in words, to the snapshot or a node. */
static void describe_store(struct value *owner)
{
    value_set_str(owner, "room", space_describe(owner->arena, value_get(owner, "store")));
}

/* Lower is more telling: the newest of a tenant and code, and of those the pool's own faults. */
enum rank { RANK_FAULT, RANK_FAILED, RANK_REJECTED, RANK_REPEAT, RANK_COUNT };

static enum rank rank_of(const struct value *failure, struct value *seen)
{
    const char *tenant = value_get_str(failure, "tenant"), *code = value_get_str(failure, "code");
    const char *kind = arena_printf(seen->arena, "%s:%s", code ? code : "", tenant ? tenant : "");
    const char *status = value_get_str(failure, "status");
    if (value_get(seen, kind))
        return RANK_REPEAT;
    value_set_bool(seen, kind, true);
    if (same(status, "internal_error"))
        return RANK_FAULT;
    return same(status, "rejected") ? RANK_REJECTED : RANK_FAILED;
}

/* Moves the most telling failures to the few rows that are shown, still newest first. */
static void choose_failures(struct value *snapshot)
{
    const struct value *all = value_get(snapshot, "failures");
    size_t count = value_count(all), left = FEW_ROWS;
    struct value *seen = value_new(snapshot->arena, VALUE_MAP);
    enum rank *ranks = arena_alloc(snapshot->arena, (count + 1) * sizeof *ranks);
    bool *chosen = arena_alloc(snapshot->arena, count + 1);
    for (size_t i = 0; i < count; i++)
        ranks[i] = rank_of(value_at(all, i), seen);
    for (enum rank rank = 0; rank < RANK_COUNT; rank++)
        for (size_t i = 0; i < count && left; i++)
            if (ranks[i] == rank) {
                chosen[i] = true;
                left--;
            }
    struct value *ordered = value_set_new(snapshot, "failures", VALUE_LIST);
    for (size_t i = 0; i < 2 * count; i++)
        if (chosen[i % count] == (i < count))
            value_push(ordered, value_at(all, i % count));
}

/* Adds `jobs`: those of all nodes in one list. */
static void gather_jobs(struct value *snapshot)
{
    const struct value *nodes = value_get(snapshot, "nodes");
    struct value *all = value_set_new(snapshot, "jobs", VALUE_LIST);
    for (size_t i = 0; i < value_count(nodes); i++) {
        const struct value *node = value_at(nodes, i), *jobs = value_get(node, "jobs");
        for (size_t j = 0; j < value_count(jobs); j++)
            value_set(value_push(all, value_at(jobs, j)), "node", value_get(node, "name"));
    }
}

static int show(struct value *snapshot)
{
    AUTO_BUFFER struct buffer out = {0};
    const struct value *nodes = value_get(snapshot, "nodes");
    for (size_t i = 0; i < value_count(nodes); i++)
        describe_store(value_at(nodes, i));
    describe_store(snapshot);
    gather_jobs(snapshot);
    choose_failures(snapshot);
    show_verdict(&out, snapshot);
    show_figures(&out, snapshot);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        show_section(&out, snapshot, &sections[i]);
    return terminal_relay(STDOUT_FILENO, out.data, out.size);
}

int status_main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    bool json = false;
    const struct option_spec options[] = {
        {"json", NULL, "print one line of JSON", .flag = &json},
        {0},
    };
    struct command_line line = {
        .usage = "sandpool status --redis URL [OPTION]...",
        .summary = "Says whether the pool is healthy, and shows its queue, nodes and failures.",
        .options = options,
        .takes_redis = true,
    };
    options_parse(&line, &arena, argc, argv);
    AUTO_SOURCE struct status_source source = {0};
    source_open(&source, &line, SILENCE_MS);
    const struct value *reading = source_read(&source, &arena, true);
    const char *error = value_get_str(reading, "error");
    struct value *snapshot = snapshot_build(&arena, reading);
    struct fault fault;
    if ((json && terminal_json(snapshot) < 0) || (!json && !error && show(snapshot) < 0)) {
        fault_format_errno(&fault, NULL, "cannot write the status");
        error = fault.message;
    }
    if (error)
        terminal_say("%s", error);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
