#include "ops/command/reprocess/replay.h"

#include "ops/command/reprocess/driver.h"
#include "ops/command/reprocess/history.h"
#include "ops/command/reprocess/result_compare.h"

static void add_one(struct value *line, const char *counter)
{
    value_set_int(line, counter, value_get_int(line, counter, 0) + 1);
}

static struct value *add_finding(struct visit *visit, const struct history_entry *entry,
                                 const char *counter)
{
    add_one(visit->line, "runs");
    add_one(visit->line, counter);
    struct value *finding =
        value_push(value_get(visit->line, "findings"), value_new(visit->arena, VALUE_MAP));
    value_set_int(finding, "entry", entry->number);
    value_set_str(finding, "id", entry->id);
    return finding;
}

static int skip(struct visit *visit, const struct history_entry *entry, const char *reason)
{
    value_set_str(add_finding(visit, entry, "skipped"), "reason", reason);
    return 0;
}

/* Why a second run would not be a repetition, or NULL. */
static const char *find_obstacle(const struct visit *visit, struct arena *arena,
                                 const struct history_page *page, const struct history_entry *entry)
{
    const struct value *skills = entry->skills, *limits = entry->limits;
    int64_t revision = value_int(entry->revision, 0);
    if (entry->cancelled)
        return "it was cancelled";
    if (!page->runs_enabled)
        return "runs are disabled in this conversation";
    if (same(entry->left_out, "context"))
        return "the variables that it had were purged";
    if (entry->left_out)
        return arena_printf(arena, "its %s was purged, or too large for the journal",
                            entry->left_out);
    if (revision && revision < page->oldest_revision)
        return "the revision that it ran on was pruned";
    if (entry->is_abridged)
        return "a file that it had was purged, or it wrote too many that could not be stored";
    if (!same(entry->timezone, value_get_str(visit->bulk->pool, "timezone")))
        return arena_printf(arena, "it ran in the time zone %s, and the pool has another",
                            entry->timezone);
    for (size_t i = 0; i < value_count(skills); i++) {
        const char *name = value_key_at(skills, i);
        if (!same(value_str(value_at(skills, i)), value_get_str(page->skills, name)))
            return arena_printf(arena, "the skill %s was changed or deleted", name);
    }
    for (size_t i = 0; i < value_count(limits); i++)
        if (value_int(value_at(limits, i), 0) > visit_ceiling(visit, value_key_at(limits, i)))
            return arena_printf(arena, "the pool's limits.%s is now lower than the run's",
                                value_key_at(limits, i));
    return NULL;
}

/* Bytes count against the pool's budget for replies, so they are asked for only when of use. */
static bool may_need_bytes(const struct history_entry *entry)
{
    const struct value *written = value_get(entry->result, "files");
    const struct value *visible = entry->visible;
    bool needed = false;
    for (size_t i = 0; i < value_count(written); i++)
        needed |= result_compare_needs_bytes(value_get_str(value_at(written, i), "path"));
    for (size_t i = 0; i < value_count(visible); i++)
        needed |= result_compare_needs_bytes(value_str(value_at(visible, i)));
    return needed;
}

/* As `inputs`, a file that was purged since gets the run rejected instead of run without it. */
static struct value *repetition(const struct visit *visit, struct arena *arena,
                                const struct history_entry *entry)
{
    static const char *const as_sent[] = {"code", "path", "args",    "stdin",
                                          "env",  "cwd",  "context", "rich"};
    struct value *job = visit_new_job(visit, arena, "run");
    for (size_t i = 0; i < COUNT_OF(as_sent); i++)
        value_set(job, as_sent[i], value_get(entry->job, as_sent[i]));
    value_set_str(job, "user", entry->user);
    value_set(job, "language", entry->language);
    value_set(job, "limits", entry->limits);
    value_set(job, "revision", entry->revision);
    value_set(job, "inputs", entry->visible);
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

static int replay_run(struct visit *visit, const struct history_page *page,
                      const struct history_entry *entry)
{
    AUTO_ARENA struct arena arena = {0};
    const char *obstacle = find_obstacle(visit, &arena, page, entry);
    if (obstacle)
        return skip(visit, entry, obstacle);
    const struct value *then = entry->result;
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

/* Only the user is shown the whole of the entry, and the skills that the run would have now. */
static int replay_users_run(struct visit *visit, const struct history_entry *entry)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *job = visit_new_job(visit, &arena, "history");
    value_set_str(job, "user", entry->user);
    value_set_int(job, "after", entry->number - 1);
    value_set_int(job, "limit", 1);
    const struct value *result = visit_require(visit, &arena, job);
    if (!result)
        return -1;
    const struct history_page page = history_decode(&arena, result);
    if (!page.count || !same(page.entries[0].id, entry->id))
        return skip(visit, entry, "its conversation has ended");
    return replay_run(visit, &page, &page.entries[0]);
}

static int replay_conversation(struct visit *visit)
{
    const struct bulk *bulk = visit->bulk;
    int64_t after = 0;
    for (bool more = true; more;) {
        AUTO_ARENA struct arena arena = {0};
        struct value *job = visit_new_job(visit, &arena, "history");
        value_set_int(job, "after", after);
        value_set_bool(job, "whole", true);
        const struct value *result = visit_require(visit, &arena, job);
        if (!result)
            return -1;
        const struct history_page page = history_decode(&arena, result);
        for (size_t i = 0; i < page.count; i++) {
            const struct history_entry *entry = &page.entries[i];
            after = max_of(after, entry->number);
            if (!entry->is_run || entry->time_ms < bulk->since_ms ||
                entry->time_ms >= bulk->until_ms)
                continue;
            if ((entry->user ? replay_users_run(visit, entry) : replay_run(visit, &page, entry)) <
                0)
                return -1;
        }
        more = page.more && page.count;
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
