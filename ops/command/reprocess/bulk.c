#include "ops/command/reprocess/bulk.h"

#include <string.h>
#include <time.h>

#include "common/protocol/job.h"

enum { USUAL_PARALLEL = 4, MAX_PARALLEL = 256, MAX_OPTIONS = 24, DAY_S = 86400 };

/* A date without a time stands for its start plus `day_offset_s`. */
static int64_t read_time(const struct command_line *line, const char *option, const char *text,
                         int64_t day_offset_s)
{
    static const char *const formats[] = {"%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct tm time = {0};
        const char *rest = strptime(text, formats[i], &time);
        if (!rest || (*rest && !same(rest, "Z")))
            continue;
        int day = time.tm_mday;
        int64_t seconds = timegm(&time);
        if (time.tm_mday == day)
            return (seconds + (i ? 0 : day_offset_s)) * 1000;
    }
    options_fail(line, "%s must be a date in UTC, as 2031-05-17 or 2031-05-17T08:30:00, not \"%s\"",
                 option, text);
}

static void check_name(const struct command_line *line, const char *kind, const char *name)
{
    if (name && !job_is_name(name))
        options_fail(line, "\"%s\" cannot be a %s, which must be " JOB_NAME_RULE, name, kind);
}

static void read_names(struct bulk *bulk, bool all)
{
    const struct command_line *line = &bulk->line;
    if (all == (bulk->named->size > 0))
        options_fail(line, "give either --conversation or --all");
    if (all && value_count(line->operands))
        options_fail(line, "unexpected argument \"%s\"", value_str(value_at(line->operands, 0)));
    for (size_t i = 0; i < value_count(line->operands); i++)
        value_push(bulk->named, value_at(line->operands, i));
    for (size_t i = 0; i < bulk->named->size; i++)
        check_name(line, "conversation", value_str(value_at(bulk->named, i)));
    check_name(line, "tenant", bulk->tenant);
}

static void describe_request(struct bulk *bulk, const char *since, const char *until)
{
    struct value *request = bulk->request = value_new(bulk->arena, VALUE_MAP);
    value_set_str(request, "command", bulk->verb);
    value_set_str(request, "prefix", bulk->line.settings.prefix);
    value_set(request, "named", bulk->named);
    value_set_str(request, "tenant", bulk->tenant);
    value_set_str(request, "since", since);
    value_set_str(request, "until", until);
}

void bulk_parse(struct bulk *bulk, const struct option_spec *own, int argc, char **argv)
{
    const char *since = NULL, *until = NULL, *parallel = NULL;
    bool all = false;
    struct option_spec options[MAX_OPTIONS] = {
        {"conversation", "ID...", "these conversations", .list = &bulk->named},
        {"all", NULL, "every stored conversation", .flag = &all},
        {"tenant", "ID", "only this tenant's", .text = &bulk->tenant},
        {"since", "DATE", "from this day or time on, in UTC", .text = &since},
        {"until", "DATE", "up to the end of this day, or to this time", .text = &until},
        {"parallel", "N", "jobs in flight; by default 4", .text = &parallel},
        {"report", "FILE", "write JSON Lines there, or resume from them",
         .text = &bulk->report_path},
        {"wait", "SECONDS", "for an absent or full pool; by default 10", .text = &bulk->wait_s},
        {"json", NULL, "print a line of JSON for each conversation", .flag = &bulk->json},
    };
    struct option_spec *end = options;
    while (end->name)
        end++;
    while (own && own->name)
        *end++ = *own++;
    struct command_line *line = &bulk->line;
    line->options = options;
    line->takes_redis = line->takes_operands = true;
    options_parse(line, bulk->arena, argc, argv);
    line->options = NULL;

    read_names(bulk, all);
    bulk->parallel = options_number(line, "--parallel", parallel, 1, MAX_PARALLEL, USUAL_PARALLEL);
    bulk->since_ms = since ? read_time(line, "--since", since, 0) : 0;
    bulk->until_ms = until ? read_time(line, "--until", until, DAY_S) : INT64_MAX;
    if (since && bulk->since_ms >= bulk->until_ms)
        options_fail(line, "--since must be earlier than --until");
    describe_request(bulk, since, until);
}
