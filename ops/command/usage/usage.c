#include "ops/command/usage/usage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "ops/command/snapshot/source.h"
#include "ops/command/terminal/columns.h"
#include "ops/command/terminal/terminal.h"

/* No tenant's name has brackets. */
#define OTHERS "(others)"

enum { SILENCE_MS = 10000, ALL_DAYS = INT32_MAX };

/* On a day without a row of its own, the tenant may be among the others, so their row stays. */
static void keep_tenant(struct usage_report *report, const char *tenant)
{
    const char *found_on = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < report->count; i++) {
        const struct usage_row row = report->rows[i];
        if (same(row.tenant, tenant) || (!row.tenant && !same(row.day, found_on))) {
            found_on = row.day;
            report->rows[kept++] = row;
        }
    }
    report->count = kept;
}

static void add_cells(struct columns *columns, const char *const *cells)
{
    for (size_t i = 0; i < columns->count; i++)
        columns_add(columns, cells[i], strlen(cells[i]));
}

static const char *seconds(struct arena *arena, int64_t ms)
{
    return arena_printf(arena, "%" PRId64 ".%03" PRId64, ms / 1000, ms % 1000);
}

static void write_table(struct buffer *out, struct arena *arena, const struct usage_report *report)
{
    static const char *const titles[] = {"DAY (UTC)", "TENANT", "JOBS", "RUN (s)", "CPU (s)"};
    AUTO_COLUMNS struct columns columns = {COUNT_OF(titles)};
    bool has_others = false;
    add_cells(&columns, titles);
    for (size_t i = 0; i < report->count; i++) {
        const struct usage_row *row = &report->rows[i];
        const char *const cells[] = {row->day, row->tenant ? row->tenant : OTHERS,
                                     DECIMAL(row->amount.jobs), seconds(arena, row->amount.run_ms),
                                     seconds(arena, row->amount.cpu_ms)};
        add_cells(&columns, cells);
        has_others |= !row->tenant;
    }
    columns_write(&columns, out);
    if (has_others)
        buffer_printf(out,
                      "\n" OTHERS
                      " is the sum of the tenants that came after a day's first %" PRId64 ".\n",
                      report->most_tenants);
}

static int show(struct arena *arena, const struct usage_report *report, bool json)
{
    if (json)
        return terminal_json(usage_report_json(arena, report));
    AUTO_BUFFER struct buffer out = {0};
    if (report->count)
        write_table(&out, arena, report);
    else
        buffer_add_text(&out, "No usage is recorded for these days.\n");
    return terminal_relay(STDOUT_FILENO, out.data, out.size);
}

int usage_main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    const char *tenant = NULL, *days = NULL;
    bool json = false;
    const struct option_spec options[] = {
        {"tenant", "ID", "only this tenant's", .text = &tenant},
        {"days", "N", "only the last N days, today included; by default all", .text = &days},
        {"json", NULL, "print one line of JSON", .flag = &json},
        {0},
    };
    struct command_line line = {
        .usage = "sandpool usage --redis URL [OPTION]...",
        .summary = "Shows the jobs, run time and CPU time of each tenant on each day (UTC).",
        .options = options,
        .takes_redis = true,
    };
    options_parse(&line, &arena, argc, argv);
    if (tenant && !job_is_name(tenant))
        options_fail(&line, "--tenant must be " JOB_NAME_RULE);
    int64_t wanted = options_number(&line, "--days", days, 1, ALL_DAYS, ALL_DAYS);
    AUTO_SOURCE struct status_source source = {0};
    source_open(&source, &line, SILENCE_MS);
    struct usage_report report;
    if (source_read_usage(&source, &arena, wanted, &report) < 0) {
        terminal_say("%s", source.failure.message);
        return EXIT_FAILURE;
    }
    if (days && wanted > report.days)
        terminal_say("only today and the %" PRId64 " days before it are kept", report.kept_days);
    if (tenant)
        keep_tenant(&report, tenant);
    if (show(&arena, &report, json) == 0)
        return EXIT_SUCCESS;
    struct fault fault;
    fault_format_errno(&fault, NULL, "cannot write the usage");
    terminal_say("%s", fault.message);
    return EXIT_FAILURE;
}
