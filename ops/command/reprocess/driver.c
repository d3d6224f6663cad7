#include "ops/command/reprocess/driver.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/io.h"
#include "common/base/table.h"
#include "common/base/text.h"
#include "ops/command/reprocess/report.h"
#include "ops/command/reprocess/selection.h"
#include "ops/command/reprocess/subprocesses.h"
#include "ops/command/terminal/connect.h"
#include "ops/command/terminal/progress.h"
#include "ops/command/terminal/terminal.h"

/* What the parent process knows of the work so far. */
struct ledger {
    const struct bulk *bulk;
    const struct method *method;
    const struct report *report;
    struct progress progress;
    struct tally tally;
    int64_t settled; /* conversations whose line has no `trouble` */
};

static int print_line(const struct ledger *ledger, const struct value *line)
{
    if (ledger->bulk->json)
        return terminal_json(line);
    AUTO_BUFFER struct buffer text = {0}, inert = {0};
    ledger->method->describe(line, &text);
    text_escape(&inert, buffer_text(&text), text.size, "\n");
    return io_write_all(STDOUT_FILENO, buffer_text(&inert), inert.size);
}

static int take_line(struct ledger *ledger, const struct report_line *line, struct fault *fault)
{
    ledger->method->count(line->fields, &ledger->tally);
    ledger->settled += !line->trouble;
    ledger->progress.done++;
    if (line->trouble)
        terminal_say("%s: %s", line->conversation, line->trouble);
    return print_line(ledger, line->fields) < 0
               ? FAULT_ERRNO(fault, NULL, "cannot write the output")
               : 0;
}

static int receive(void *context, const struct value *fields, struct fault *fault)
{
    struct ledger *ledger = context;
    const struct report_line line = report_decode_line(fields);
    progress_erase();
    if (report_add(ledger->report, fields, fault) < 0 || take_line(ledger, &line, fault) < 0)
        return -1;
    progress_draw(&ledger->progress);
    return 0;
}

/* The connection is closed again before any child is forked. */
static int select_work(struct bulk *bulk, const struct report *report, struct fault *fault)
{
    AUTO_CLIENT struct client client = {0};
    connect_client(&client, &bulk->line, bulk->wait_s);
    client.tenant = bulk->tenant;
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *fresh = arena_printf(bulk->arena, "%s-%s", bulk->verb, token);
    bulk->run_id = report->run_id ? report->run_id : fresh;
    struct visit visit = {bulk, &client, .conversation = fresh};
    bulk->pool =
        visit_require(&visit, bulk->arena, visit_new_job(&visit, bulk->arena, "capabilities"));
    if (bulk->pool)
        bulk->selected = report->selected ? report->selected : selection_make(&visit);
    *fault = visit.fault;
    return bulk->selected ? 0 : -1;
}

/* Takes in the report's settled lines, and returns the rest of the selection. */
static struct value *recall(struct ledger *ledger, struct fault *fault)
{
    const struct bulk *bulk = ledger->bulk;
    struct table settled = {0};
    for (size_t i = 0; i < ledger->report->line_count; i++) {
        struct report_line *line = &ledger->report->lines[i];
        if (!line->trouble && !table_get(&settled, line->conversation))
            table_put(&settled, line->conversation, line);
    }
    struct value *pending = value_new(bulk->arena, VALUE_MAP);
    for (size_t i = 0; pending && i < bulk->selected->size; i++) {
        const char *name = value_key_at(bulk->selected, i);
        const struct report_line *line = table_get(&settled, name);
        if (!line)
            value_add_pair(pending, value_new_str(bulk->arena, name), value_at(bulk->selected, i));
        else if (take_line(ledger, line, fault) < 0)
            pending = NULL;
    }
    table_clear(&settled, NULL);
    return pending;
}

static int work(struct bulk *bulk, struct report *report, struct ledger *ledger,
                struct fault *fault)
{
    if (report_open(report, bulk->arena, bulk->request, fault) < 0 ||
        select_work(bulk, report, fault) < 0)
        return -1;
    if (!bulk->selected->size)
        return FAULT(fault, NULL, "no stored conversation matches");
    bool resumes = report->run_id;
    if (!resumes && report_begin(report, bulk->request, bulk->run_id, bulk->selected, fault) < 0)
        return -1;
    const struct value *pending = recall(ledger, fault);
    if (!pending)
        return -1;
    struct progress *progress = &ledger->progress;
    progress->total = (int64_t)bulk->selected->size;
    progress->resumed = progress->done;
    progress->started_ms = monotonic_ms();
    if (resumes)
        terminal_say("resuming %s: %" PRId64 " of %" PRId64 " conversations were done already",
                     report->path, progress->done, progress->total);
    progress_draw(progress);
    int status = subprocesses_run(bulk, ledger->method, pending, receive, ledger, fault);
    progress_erase();
    return status;
}

static int conclude(const struct ledger *ledger)
{
    const struct method *method = ledger->method;
    const struct tally *tally = &ledger->tally;
    int64_t total = ledger->progress.total;
    terminal_say("%s: %" PRId64 " %s, %" PRId64 " %s, %" PRId64 " skipped; conversations: %" PRId64,
                 method->unit, tally->good, method->good, tally->bad, method->bad, tally->skipped,
                 total);
    if (ledger->settled < total) {
        terminal_say("%" PRId64 " of %" PRId64 " conversations are unfinished%s",
                     total - ledger->settled, total,
                     ledger->report->path ? "; the same command resumes" : "");
        return EXIT_UNFINISHED;
    }
    if (tally->good + tally->bad == 0) {
        terminal_say("%s", method->nothing_done);
        return EXIT_UNFINISHED;
    }
    return tally->bad ? EXIT_FINDINGS : 0;
}

int driver_run(struct bulk *bulk, const struct method *method)
{
    AUTO_REPORT struct report report = {bulk->report_path, -1};
    struct ledger ledger = {bulk, method, &report};
    struct fault fault;
    if (work(bulk, &report, &ledger, &fault) == 0)
        return conclude(&ledger);
    terminal_say("%s", fault.message);
    return EXIT_UNFINISHED;
}
