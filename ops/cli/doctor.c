/* `sandpool doctor`: runs every check, and says how to mend each that does not pass. */
#include <stdlib.h>
#include <unistd.h>

#include "ops/cli/checks.h"
#include "ops/cli/client.h"
#include "ops/cli/terminal.h"
#include "ops/cli/verbs.h"

static const char *const verdicts[] = {
    [VERDICT_OK] = "ok", [VERDICT_WARNING] = "warning", [VERDICT_FAILED] = "failed"};

struct report {
    struct value *findings;
    struct buffer text;
    bool failed;
};

static void record(struct report *report, const char *name, struct finding finding)
{
    struct value *entry = value_set_new(report->findings, name, VALUE_MAP);
    value_set_str(entry, "verdict", verdicts[finding.verdict]);
    value_set_str(entry, "detail", finding.detail);
    value_set_str(entry, "remedy", finding.remedy);
    buffer_printf(&report->text, "%-9s%-15s%s\n", verdicts[finding.verdict], name, finding.detail);
    if (finding.remedy)
        buffer_printf(&report->text, "%-24sto mend: %s\n", "", finding.remedy);
    report->failed |= finding.verdict == VERDICT_FAILED;
}

static void run_checks(struct report *report, const struct check *checks,
                       const struct examination *examination)
{
    for (const struct check *check = checks; check->name; check++)
        record(report, check->name, check->run(examination));
}

static void examine_redis(struct report *report, struct examination *examination,
                          const struct command_line *line)
{
    AUTO_CLIENT struct client client = {0};
    client_open(&client, line);
    struct command command = {0};
    struct fault fault;
    command_add(&command, "INFO");
    const struct value *info = redis_call(client.redis, &command, examination->arena, &fault);
    examination->redis_info = value_str(info);
    if (!examination->redis_info) {
        record(report, "redis",
               (struct finding){VERDICT_FAILED, info ? "INFO gave no text" : fault.message,
                                "start it, or correct the URL and the password"});
        return;
    }
    record(report, "redis", (struct finding){VERDICT_OK, client.address.shown});
    run_checks(report, redis_checks, examination);
}

int doctor_main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    bool json = false;
    const struct option_spec options[] = {
        {"json", NULL, "print one line of JSON", .flag = &json},
        {0},
    };
    struct command_line line = {
        .usage = "sandpool doctor [OPTION]...",
        .summary = "Checks that this machine can run a node and, with --redis, that the server\n"
                   "suits a pool. Says how to mend what does not. Exits with 1 if a check fails.",
        .options = options,
        .takes_redis = true,
    };
    options_parse(&line, &arena, argc, argv);
    struct examination examination = {&arena, &line.settings};
    struct report report = {value_new(&arena, VALUE_MAP)};
    run_checks(&report, host_checks, &examination);
    if (*line.settings.redis_url)
        examine_redis(&report, &examination, &line);
    int shown = json ? terminal_json(report.findings)
                     : terminal_relay(STDOUT_FILENO, report.text.data, report.text.size);
    buffer_free(&report.text);
    return report.failed || shown < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
