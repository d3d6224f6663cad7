#include "ops/reprocess/campaign.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/io.h"
#include "common/table.h"
#include "common/text.h"
#include "ops/cli/terminal.h"
#include "ops/reprocess/crew.h"
#include "ops/reprocess/progress.h"
#include "ops/reprocess/report.h"
#include "ops/reprocess/selection.h"

/* What the parent process knows of the work so far. */
struct ledger {
    const struct campaign *campaign;
    const struct report *report;
    struct progress progress;
    struct tally tally;
    int64_t settled; /* conversations whose line has no `trouble` */
};

static int print_line(const struct campaign *campaign, const struct value *line)
{
    if (campaign->json)
        return terminal_json(line);
    AUTO_BUFFER struct buffer text = {0}, inert = {0};
    campaign->method->describe(line, &text);
    text_escape(&inert, buffer_text(&text), text.size, "\n");
    return io_write_all(STDOUT_FILENO, buffer_text(&inert), inert.size);
}

static int take_line(struct ledger *ledger, const struct value *line, struct fault *fault)
{
    const char *trouble = value_get_str(line, "trouble");
    ledger->campaign->method->count(line, &ledger->tally);
    ledger->settled += !trouble;
    ledger->progress.done++;
    if (trouble)
        terminal_say("%s: %s", value_get_str(line, "conversation"), trouble);
    return print_line(ledger->campaign, line) < 0
               ? FAULT_ERRNO(fault, NULL, "cannot write the output")
               : 0;
}

static int receive(void *context, const struct value *line, struct fault *fault)
{
    struct ledger *ledger = context;
    progress_erase();
    if (report_add(ledger->report, line, fault) < 0 || take_line(ledger, line, fault) < 0)
        return -1;
    progress_draw(&ledger->progress);
    return 0;
}

/* The connection is closed again before any child is forked. `head` is NULL unless resuming. */
static int survey(struct campaign *campaign, const struct value *head, struct fault *fault)
{
    AUTO_CLIENT struct client client = {0};
    client_open(&client, &campaign->line);
    client_set_patience(&client, &campaign->line, campaign->wait_s);
    client.tenant = campaign->tenant;
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *fresh = arena_printf(campaign->arena, "%s-%s", campaign->method->name, token);
    campaign->run_id = head ? value_get_str(head, "run_id") : fresh;
    struct visit visit = {campaign, &client, .conversation = fresh};
    campaign->pool = visit_require(&visit, campaign->arena,
                                   visit_new_job(&visit, campaign->arena, "capabilities"));
    if (campaign->pool)
        campaign->selected = head ? value_get(head, "selected") : selection_make(&visit);
    *fault = visit.fault;
    return campaign->selected ? 0 : -1;
}

/* Takes in the report's settled lines, and returns the rest of the selection. */
static struct value *recall(struct ledger *ledger, const struct value *lines, struct fault *fault)
{
    const struct campaign *campaign = ledger->campaign;
    struct table settled = {0};
    for (size_t i = 1; i < lines->size; i++) {
        const char *name = value_get_str(value_at(lines, i), "conversation");
        if (!value_get(value_at(lines, i), "trouble") && !table_get(&settled, name))
            table_put(&settled, name, value_at(lines, i));
    }
    struct value *pending = value_new(campaign->arena, VALUE_MAP);
    for (size_t i = 0; pending && i < campaign->selected->size; i++) {
        const char *name = value_key_at(campaign->selected, i);
        const struct value *line = table_get(&settled, name);
        if (!line)
            value_add_pair(pending, value_new_str(campaign->arena, name),
                           value_at(campaign->selected, i));
        else if (take_line(ledger, line, fault) < 0)
            pending = NULL;
    }
    table_clear(&settled, NULL);
    return pending;
}

static int work(struct campaign *campaign, struct report *report, struct ledger *ledger,
                struct fault *fault)
{
    const struct value *lines = report_open(report, campaign->arena, campaign->request, fault);
    if (!lines || survey(campaign, value_at(lines, 0), fault) < 0)
        return -1;
    if (!campaign->selected->size)
        return FAULT(fault, NULL, "no stored conversation matches");
    if (!lines->size &&
        report_begin(report, campaign->request, campaign->run_id, campaign->selected, fault) < 0)
        return -1;
    const struct value *pending = recall(ledger, lines, fault);
    if (!pending)
        return -1;
    struct progress *progress = &ledger->progress;
    progress->total = (int64_t)campaign->selected->size;
    progress->resumed = progress->done;
    progress->started_ms = monotonic_ms();
    if (lines->size)
        terminal_say("resuming %s: %" PRId64 " of %" PRId64 " conversations were done already",
                     report->path, progress->done, progress->total);
    progress_draw(progress);
    int verdict = crew_run(campaign, pending, receive, ledger, fault);
    progress_erase();
    return verdict;
}

static int conclude(const struct ledger *ledger)
{
    const struct method *method = ledger->campaign->method;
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

int campaign_run(struct campaign *campaign)
{
    AUTO_REPORT struct report report = {campaign->report_path, -1};
    struct ledger ledger = {campaign, &report};
    struct fault fault;
    if (work(campaign, &report, &ledger, &fault) == 0)
        return conclude(&ledger);
    terminal_say("%s", fault.message);
    return EXIT_UNFINISHED;
}
