#include "ops/command/status/sections.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/table.h"
#include "ops/command/status/duration.h"
#include "ops/command/terminal/columns.h"

enum { FEW_ROWS = 10 };

/* The first row is the titles, and a NULL cell is shown as a dash. */
#define ADD_ROW(table, ...)                                                                        \
    add_row(table, (const char *const[]){__VA_ARGS__},                                             \
            COUNT_OF(((const char *const[]){__VA_ARGS__})))

static void add_row(struct columns *table, const char *const *cells, size_t count)
{
    table->count = count;
    for (size_t i = 0; i < count; i++) {
        const char *text = cells[i] ? cells[i] : "-";
        columns_add(table, text, strlen(text));
    }
}

/* A table without rows is left out. `listed` is how many rows --json has. */
static void write_table(struct buffer *out, const struct columns *table, size_t listed)
{
    size_t shown = table->cells / table->count - 1;
    if (shown) {
        buffer_add_text(out, "\n");
        columns_write(table, out);
    }
    if (shown < listed)
        buffer_printf(out, "(--json has %zu more)\n", listed - shown);
}

static const char *number(struct arena *arena, int64_t figure)
{
    return figure == FIGURE_UNKNOWN ? NULL : arena_printf(arena, "%" PRId64, figure);
}

static const char *oldest(struct arena *arena, const struct backlog_row *row)
{
    return row->queued ? duration_text(arena, row->oldest_ms) : NULL;
}

static void write_priorities(struct buffer *out, struct arena *arena,
                             const struct pool_backlog *backlog)
{
    AUTO_COLUMNS struct columns table = {0};
    ADD_ROW(&table, "PRIORITY", "QUEUED", "OLDEST");
    for (size_t i = 0; i < COUNTERS_PRIORITIES; i++) {
        const struct backlog_row *row = &backlog->priorities[i];
        ADD_ROW(&table, row->priority, number(arena, row->queued),
                row->queued > row->held ? oldest(arena, row) : NULL);
    }
    write_table(out, &table, COUNTERS_PRIORITIES);
    if (backlog->uncounted)
        buffer_printf(out, "(%" PRId64 " waiting, of a priority that is not known yet)\n",
                      backlog->uncounted);
}

static void write_tenants(struct buffer *out, struct arena *arena,
                          const struct pool_backlog *backlog, int64_t queued)
{
    AUTO_COLUMNS struct columns table = {0};
    int64_t unlisted = queued - backlog->uncounted;
    ADD_ROW(&table, "TENANT", "PRIORITY", "QUEUED", "OLDEST");
    for (size_t i = 0; i < backlog->tenant_count; i++) {
        const struct backlog_row *row = &backlog->tenants[i];
        unlisted -= row->queued;
        if (i < FEW_ROWS)
            ADD_ROW(&table, row->tenant, row->priority, number(arena, row->queued),
                    oldest(arena, row));
    }
    write_table(out, &table, backlog->tenant_count);
    if (unlisted > 0)
        buffer_printf(out, "(%" PRId64 " waiting for tenants that are not listed)\n", unlisted);
    for (size_t i = 0; i < backlog->tenant_count && i < FEW_ROWS; i++) {
        const struct backlog_row *row = &backlog->tenants[i];
        if (row->held)
            buffer_printf(out, "(%" PRId64 " %s of %s held by limits.tenant_running)\n", row->held,
                          row->priority, row->tenant);
    }
}

static void write_nodes(struct buffer *out, struct arena *arena, const struct pool_reading *reading)
{
    AUTO_COLUMNS struct columns table = {0};
    ADD_ROW(&table, "NODE", "STATE", "WORKERS", "CLERKS", "VERSION", "STORE");
    for (size_t i = 0; i < reading->node_count; i++) {
        const struct listed_node *node = &reading->nodes[i];
        ADD_ROW(&table, node->name, reading_presences[node->presence], number(arena, node->workers),
                number(arena, node->clerks), node->version, space_describe(arena, node->store));
    }
    write_table(out, &table, reading->node_count);
}

static void write_jobs(struct buffer *out, struct arena *arena, const struct pool_reading *reading)
{
    AUTO_COLUMNS struct columns table = {0};
    size_t listed = 0;
    ADD_ROW(&table, "RUNNING", "NODE", "WORKER", "OP", "TENANT", "CONVERSATION", "JOB", "EXPLAIN");
    for (size_t i = 0; i < reading->node_count; i++) {
        const struct listed_node *node = &reading->nodes[i];
        listed += node->job_count;
        for (size_t j = 0; j < node->job_count; j++) {
            const struct running_job *job = &node->jobs[j];
            const struct job_label *label = &job->label;
            ADD_ROW(&table, duration_text(arena, job->running_ms), node->name,
                    number(arena, job->worker), label->op, label->tenant, label->conversation,
                    label->id, label->explain);
        }
    }
    write_table(out, &table, listed);
}

/* Lower is more telling: the newest of a tenant and code, and of those the pool's own faults. */
enum rank { RANK_FAULT, RANK_FAILED, RANK_REJECTED, RANK_REPEAT, RANK_COUNT };

static enum rank rank_of(const struct failed_job *failure, struct table *seen)
{
    const char *tenant = failure->label.tenant, *code = failure->code;
    AUTO_FREE char *kind = must_format("%s:%s", code ? code : "", tenant ? tenant : "");
    if (!table_add(seen, kind))
        return RANK_REPEAT;
    if (same(failure->status, "internal_error"))
        return RANK_FAULT;
    return same(failure->status, "rejected") ? RANK_REJECTED : RANK_FAILED;
}

/* Says of each failure whether it is among the few most telling. */
static const bool *choose_failures(struct arena *arena, const struct pool_reading *reading)
{
    AUTO_TABLE struct table seen = {0};
    size_t count = reading->failure_count, left = FEW_ROWS;
    enum rank *ranks = arena_alloc(arena, count * sizeof *ranks);
    bool *chosen = arena_alloc(arena, count * sizeof *chosen);
    for (size_t i = 0; i < count; i++)
        ranks[i] = rank_of(&reading->failures[i], &seen);
    for (enum rank rank = 0; rank < RANK_COUNT; rank++)
        for (size_t i = 0; i < count && left; i++)
            if (ranks[i] == rank) {
                chosen[i] = true;
                left--;
            }
    return chosen;
}

static void write_failures(struct buffer *out, struct arena *arena,
                           const struct pool_reading *reading)
{
    AUTO_COLUMNS struct columns table = {0};
    const bool *chosen = choose_failures(arena, reading);
    ADD_ROW(&table, "FAILED", "CODE", "OP", "TENANT", "CONVERSATION", "JOB", "EXPLAIN");
    for (size_t i = 0; i < reading->failure_count; i++) {
        const struct failed_job *failure = &reading->failures[i];
        const struct job_label *label = &failure->label;
        if (chosen[i])
            ADD_ROW(&table, duration_since(arena, failure->time_ms, reading->now_ms), failure->code,
                    label->op, label->tenant, label->conversation, label->id, label->explain);
    }
    write_table(out, &table, reading->failure_count);
    if (reading->failures_cut)
        buffer_add_text(out, "(there were more; the newest of each tenant and code are kept)\n");
}

static void write_letters(struct buffer *out, struct arena *arena,
                          const struct pool_reading *reading)
{
    AUTO_COLUMNS struct columns table = {0};
    ADD_ROW(&table, "DEAD LETTER", "ENTRY", "REASON");
    for (size_t i = 0; i < reading->letter_count && i < FEW_ROWS; i++) {
        const struct dead_letter *letter = &reading->letters[i];
        ADD_ROW(&table, duration_since(arena, letter->time_ms, reading->now_ms), letter->entry,
                letter->reason);
    }
    write_table(out, &table, reading->letter_count);
    int64_t older = reading->letters_kept - (int64_t)reading->letter_count;
    if (older > 0)
        buffer_printf(out, "(Redis holds %" PRId64 " older ones)\n", older);
}

void sections_write(struct buffer *out, struct arena *arena, const struct pool_snapshot *snapshot)
{
    const struct pool_reading *reading = snapshot->reading;
    write_priorities(out, arena, &snapshot->backlog);
    write_tenants(out, arena, &snapshot->backlog, reading->queued);
    write_nodes(out, arena, reading);
    write_jobs(out, arena, reading);
    write_failures(out, arena, reading);
    write_letters(out, arena, reading);
}
