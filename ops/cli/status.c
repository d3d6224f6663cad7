/* `sandpool status`: the dashboard's snapshot, for a terminal. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "common/text.h"
#include "ops/cli/terminal.h"
#include "ops/cli/verbs.h"
#include "ops/dashboard/series.h"
#include "ops/dashboard/snapshot.h"
#include "ops/dashboard/source.h"

enum { SILENCE_MS = 10000, MAX_COLUMNS = 8, FEW_ROWS = 10 };

/* A key that ends in _ms is shown as a duration, and time_ms as an age. */
static const struct section {
    const char *list;
    size_t most_rows;
    struct column {
        const char *title, *key;
    } columns[MAX_COLUMNS];
} sections[] = {
    {"priorities",
     SIZE_MAX,
     {{"PRIORITY", "priority"}, {"QUEUED", "queued"}, {"OLDEST", "oldest_ms"}}},
    {"tenants",
     FEW_ROWS,
     {{"TENANT", "tenant"},
      {"PRIORITY", "priority"},
      {"QUEUED", "queued"},
      {"OLDEST", "oldest_ms"}}},
    {"nodes",
     SIZE_MAX,
     {{"NODE", "name"},
      {"STATE", "state"},
      {"WORKERS", "workers"},
      {"CLERKS", "clerks"},
      {"VERSION", "version"}}},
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
      {"EXPLAIN", "explain"}}},
    {"dead", FEW_ROWS, {{"DEAD LETTER", "time_ms"}, {"ENTRY", "entry"}, {"REASON", "reason"}}},
};

static const char *duration(struct arena *arena, int64_t ms)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"d", 86400000}, {"h", 3600000}, {"min", 60000}, {"s", 1000}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (ms >= 2 * units[i].ms)
            return arena_printf(arena, "%" PRId64 " %s", ms / units[i].ms, units[i].name);
    return arena_printf(arena, "%" PRId64 " ms", max_of(ms, 0));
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
        return arena_printf(arena, "%s ago",
                            duration(arena, value_get_int(snapshot, "now_ms", 0) - number));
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

static void show_figures(struct buffer *out, const struct value *snapshot)
{
    static const char *const counts[] = {"queued", "running", "workers"};
    buffer_add_text(out, "\n");
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        buffer_printf(out, "%-11s%s\n", counts[i], cell(snapshot, snapshot, counts[i]));
    buffer_printf(out, "scheduler  %s\nexplain    %s\n",
                  value_get_bool(snapshot, "scheduler", false) ? "active" : "none",
                  value_get_bool(snapshot, "explain_actions", false) ? "on" : "off");
    const struct value *redis = value_get(snapshot, "redis");
    int64_t most = value_get_int(redis, "max_bytes", 0);
    buffer_printf(out, "redis      %.1f MB", (double)value_get_int(redis, "used_bytes", 0) / MB);
    if (most)
        buffer_printf(out, " of %" PRId64 " MB", most / MB);
    buffer_add_text(out, "\n");
    show_hour(out, snapshot);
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
    gather_jobs(snapshot);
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
    AUTO_SOURCE struct source source = {0};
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
