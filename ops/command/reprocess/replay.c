#include "ops/command/reprocess/replay.h"

#include "ops/command/reprocess/driver.h"
#include "ops/command/reprocess/result_compare.h"

static void add_one(struct value *line, const char *counter)
{
    value_set_int(line, counter, value_get_int(line, counter, 0) + 1);
}

static struct value *add_finding(struct visit *visit, const struct value *entry,
                                 const char *counter)
{
    add_one(visit->line, "runs");
    add_one(visit->line, counter);
    struct value *finding =
        value_push(value_get(visit->line, "findings"), value_new(visit->arena, VALUE_MAP));
    value_set_int(finding, "entry", value_get_int(entry, "entry", 0));
    value_set_str(finding, "id", value_get_str(entry, "id"));
    return finding;
}

static int skip(struct visit *visit, const struct value *entry, const char *reason)
{
    value_set_str(add_finding(visit, entry, "skipped"), "reason", reason);
    return 0;
}

/* Why a second run would not be a repetition, or NULL. `page` is the result of `history`. */
static const char *find_obstacle(const struct visit *visit, struct arena *arena,
                                 const struct value *page, const struct value *entry)
{
    const struct value *replay = value_get(entry, "replay");
    const struct value *skills = value_get(replay, "skills"), *limits = value_get(replay, "limits");
    const char *left_out = value_str(value_at(value_get(entry, "left_out"), 0));
    const char *zone = value_get_str(replay, "timezone");
    int64_t revision = value_get_int(replay, "revision", 0);
    if (!replay || same(value_get_str(entry, "status"), "cancelled"))
        return "it was cancelled";
    if (!value_get_bool(page, "enabled", true))
        return "runs are disabled in this conversation";
    if (left_out)
        return arena_printf(arena, "its %s was purged, or too large for the journal", left_out);
    if (revision && revision < value_get_int(page, "oldest_revision", 0))
        return "the revision that it ran on was pruned";
    if (!same(zone, value_get_str(visit->bulk->pool, "timezone")))
        return arena_printf(arena, "it ran in the time zone %s, and the pool has another", zone);
    for (size_t i = 0; i < value_count(skills); i++) {
        const char *name = value_key_at(skills, i);
        if (!same(value_str(value_at(skills, i)), value_get_str(value_get(page, "skills"), name)))
            return arena_printf(arena, "the skill %s was changed or deleted", name);
    }
    for (size_t i = 0; i < value_count(limits); i++)
        if (value_int(value_at(limits, i), 0) > visit_limit(visit, value_key_at(limits, i)))
            return arena_printf(arena, "the pool's limits.%s is now lower than the run's",
                                value_key_at(limits, i));
    return NULL;
}

/* Bytes count against the pool's budget for replies, so they are asked for only when of use. */
static bool may_need_bytes(const struct value *entry)
{
    const struct value *written = value_get(value_get(entry, "result"), "files");
    const struct value *visible = value_get(value_get(entry, "replay"), "visible");
    bool needed = false;
    for (size_t i = 0; i < value_count(written); i++)
        needed |= result_compare_needs_bytes(value_get_str(value_at(written, i), "path"));
    for (size_t i = 0; i < value_count(visible); i++)
        needed |= result_compare_needs_bytes(value_str(value_at(visible, i)));
    return needed;
}

/* As `inputs`, a file that was purged since gets the run rejected instead of run without it. */
static struct value *repetition(const struct visit *visit, struct arena *arena,
                                const struct value *entry)
{
    static const char *const as_sent[] = {"code", "path", "args", "stdin"};
    static const char *const as_run[] = {"language", "limits", "revision"};
    const struct value *replay = value_get(entry, "replay");
    struct value *job = visit_new_job(visit, arena, "run");
    for (size_t i = 0; i < COUNT_OF(as_sent); i++)
        value_set(job, as_sent[i], value_get(value_get(entry, "job"), as_sent[i]));
    for (size_t i = 0; i < COUNT_OF(as_run); i++)
        value_set(job, as_run[i], value_get(replay, as_run[i]));
    value_set(job, "inputs", value_get(replay, "visible"));
    value_set_bool(job, "commit", false);
    value_set_bool(job, "return_files", may_need_bytes(entry));
    return job;
}

static const char *explain_refusal(struct arena *arena, const struct value *result)
{
    bool gone = same(value_get_str(value_get(result, "error"), "code"), "not_found");
    return arena_printf(arena, "%s: %s",
                        gone ? "an input was purged or pruned" : "the pool did not run it",
                        visit_message(result));
}

static int replay_run(struct visit *visit, const struct value *page, const struct value *entry)
{
    AUTO_ARENA struct arena arena = {0};
    const char *obstacle = find_obstacle(visit, &arena, page, entry);
    if (obstacle)
        return skip(visit, entry, obstacle);
    const struct value *then = value_get(entry, "result");
    const struct value *now = visit_call(visit, &arena, repetition(visit, &arena, entry));
    if (!now)
        return -1;
    const char *status = value_get_str(now, "status");
    bool lacks_language =
        same(value_get_str(value_get(now, "error"), "code"), "unsupported_language");
    if ((same(status, "rejected") && !lacks_language) || same(status, "cancelled"))
        return skip(visit, entry, explain_refusal(&arena, now));

    struct result_compare comparison = {visit, then, now, value_new(visit->arena, VALUE_LIST)};
    if (result_compare_judge(&comparison) < 0)
        return -1;
    if (comparison.differences->size && !lacks_language &&
        value_count(value_get(now, "hidden")) < value_count(value_get(then, "hidden")))
        return skip(visit, entry, "files that were hidden from it are now visible, or purged");
    if (comparison.differences->size)
        value_set(add_finding(visit, entry, "differences"), "differs", comparison.differences);
    else if (comparison.doubt)
        return skip(visit, entry, comparison.doubt);
    else
        add_one(visit->line, "runs");
    return 0;
}

static int replay_conversation(struct visit *visit)
{
    const struct bulk *bulk = visit->bulk;
    int64_t after = 0;
    for (bool more = true; more;) {
        AUTO_ARENA struct arena arena = {0};
        struct value *job = visit_new_job(visit, &arena, "history");
        value_set_int(job, "after", after);
        const struct value *page = visit_require(visit, &arena, job);
        if (!page)
            return -1;
        const struct value *entries = value_get(page, "history");
        for (size_t i = 0; i < value_count(entries); i++) {
            const struct value *entry = value_at(entries, i);
            int64_t time_ms = value_get_int(entry, "time", 0);
            after = value_get_int(entry, "entry", after);
            if (same(value_get_str(entry, "op"), "run") && time_ms >= bulk->since_ms &&
                time_ms < bulk->until_ms && replay_run(visit, page, entry) < 0)
                return -1;
        }
        more = value_get_bool(page, "more", false) && value_count(entries);
    }
    return 0;
}

static void begin(struct value *line)
{
    value_set_int(line, "runs", 0);
    value_set_int(line, "differences", 0);
    value_set_int(line, "skipped", 0);
    value_set_new(line, "findings", VALUE_LIST);
}

static void count(const struct value *line, struct tally *tally)
{
    int64_t bad = value_get_int(line, "differences", 0),
            skipped = value_get_int(line, "skipped", 0);
    tally->good += value_get_int(line, "runs", 0) - bad - skipped;
    tally->bad += bad;
    tally->skipped += skipped;
}

static void describe(const struct value *line, struct buffer *out)
{
    const char *conversation = value_get_str(line, "conversation");
    const struct value *findings = value_get(line, "findings");
    for (size_t i = 0; i < value_count(findings); i++) {
        const struct value *finding = value_at(findings, i);
        const struct value *differs = value_get(finding, "differs");
        const char *id = value_get_str(finding, "id");
        if (!differs)
            buffer_printf(out, "%s %s: skipped: %s\n", conversation, id,
                          value_get_str(finding, "reason"));
        for (size_t j = 0; j < value_count(differs); j++) {
            const struct value *difference = value_at(differs, j);
            const char *path = value_get_str(difference, "path");
            buffer_printf(out, "%s %s: %s: %s\n", conversation, id,
                          path ? path : value_get_str(difference, "what"),
                          value_get_str(difference, "detail"));
        }
    }
}

int replay_main(int argc, char **argv)
{
    static const struct method method = {
        .unit = "runs",
        .good = "the same",
        .bad = "different",
        .nothing_done = "nothing could be compared",
        .begin = begin,
        .perform = replay_conversation,
        .count = count,
        .describe = describe,
    };
    AUTO_ARENA struct arena arena = {0};
    struct bulk bulk = {
        .arena = &arena,
        .verb = "replay",
        .dates_select_runs = true,
        .line.usage = "sandpool replay (--conversation ID... | --all) [OPTION]...",
        .line.summary = "Runs stored runs again on the files that they had, changes nothing, and\n"
                        "reports what differs. The dates select runs. Exits with 0 if all is the\n"
                        "same, 1 if something differs, and 2 after trouble or with nothing to "
                        "compare.",
    };
    bulk_parse(&bulk, NULL, argc, argv);
    return driver_run(&bulk, &method);
}
