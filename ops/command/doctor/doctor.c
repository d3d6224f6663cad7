#include "ops/command/doctor/doctor.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/container.h"
#include "common/client/blocking.h"
#include "common/config/options.h"
#include "ops/command/doctor/container_checks.h"
#include "ops/command/doctor/host_checks.h"
#include "ops/command/doctor/redis_checks.h"
#include "ops/command/terminal/terminal.h"

enum { SILENCE_MS = 10000 };

static const char *const verdicts[] = {
    [VERDICT_OK] = "ok", [VERDICT_WARNING] = "warning", [VERDICT_FAILED] = "failed"};

struct doctor_report {
    struct value *findings;
    struct buffer text;
    bool failed;
};

static void record(struct doctor_report *report, const char *name, struct finding finding)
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

static void run_checks(struct doctor_report *report, const struct check *checks,
                       const struct examination *examination)
{
    for (const struct check *check = checks; check->name; check++)
        record(report, check->name, check->run(examination));
}

static void note_failure(void *context, const char *reason, bool lasting)
{
    struct examination *examination = context;
    examination->redis_failure = arena_text(examination->arena, reason);
}

static void question_redis(struct doctor_report *report, struct examination *examination,
                           const char *url)
{
    struct command command = {.optional = true};
    struct fault fault;
    command_add(&command, "INFO");
    const struct value *info = redis_call(examination->redis, &command, examination->arena, &fault);
    if (!info) {
        record(report, "redis",
               (struct finding){VERDICT_FAILED, fault.message,
                                diagnosis_of(examination->redis_failure)->remedy});
        return;
    }
    examination->redis_info = value_str(info) ? value_str(info) : "";
    record(report, "redis", (struct finding){VERDICT_OK, url});
    run_checks(report, redis_checks, examination);
}

static void examine_redis(struct doctor_report *report, struct examination *examination,
                          const struct command_line *line)
{
    const struct redis_owner owner = {
        .context = examination, .silence_ms = SILENCE_MS, .on_failure = note_failure};
    AUTO_BLOCKING struct blocking_redis connection = {0};
    struct fault fault;
    if (blocking_open(&connection, &line->settings, owner, &fault) < 0)
        options_fail(line, "%s", fault.message);
    examination->redis = connection.redis;
    question_redis(report, examination, connection.url.shown);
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
    struct doctor_report report = {value_new(&arena, VALUE_MAP)};
    if (container_is_around())
        run_checks(&report, container_checks, &examination);
    run_checks(&report, host_checks, &examination);
    if (*line.settings.redis_url)
        examine_redis(&report, &examination, &line);
    int shown = json ? terminal_json(report.findings)
                     : terminal_relay(STDOUT_FILENO, report.text.data, report.text.size);
    buffer_free(&report.text);
    return report.failed || shown < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
