#include "ops/command/reprocess/result_compare.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "common/base/assets.h"
#include "common/base/table.h"
#include "common/base/text.h"
#include "common/protocol/path.h"

extern const struct asset reprocess_assets[];

enum { LEAD_BYTES = 30, EXCERPT_CHARACTERS = 80 };

bool result_compare_needs_bytes(const char *path)
{
    static const char *const stamped[] = {"xlsx", "xlsm", "docx", "pptx", "ods", "odt",
                                          "odp",  "zip",  "jar",  "epub", "pdf", "gz",
                                          "tgz",  "tar",  "png",  "svg"};
    for (size_t i = 0; path && i < COUNT_OF(stamped); i++)
        if (strcasecmp(path_extension(path), stamped[i]) == 0)
            return true;
    return false;
}

static void differ(struct result_compare *comparison, const char *what, const char *path,
                   const char *detail)
{
    struct value *list = comparison->differences;
    struct value *difference = value_push(list, value_new(list->arena, VALUE_MAP));
    value_set_str(difference, "what", what);
    value_set_str(difference, "path", path);
    value_set_str(difference, "detail", detail);
}

static void doubt(struct result_compare *comparison, const char *path, const char *reason)
{
    comparison->doubt =
        arena_printf(comparison->differences->arena, "%s cannot be compared: %s", path, reason);
}

/* A field as text, from byte `from` on if it is a str. */
static const char *excerpt(struct arena *arena, const struct value *value, size_t from)
{
    if (!value || value->type != VALUE_STR)
        return value ? arena_printf(arena, "%" PRId64, value_int(value, 0)) : "none";
    size_t size = text_prefix(value->bytes + from, value->size - from, EXCERPT_CHARACTERS);
    AUTO_BUFFER struct buffer text = {0};
    text_escape(&text, value->bytes + from, size, "");
    return arena_printf(arena, "%s\"%s\"%s", from ? "..." : "", buffer_text(&text),
                        from + size < value->size ? "..." : "");
}

static void compare_values(struct result_compare *comparison, struct arena *arena, const char *name,
                           const struct value *then, const struct value *now)
{
    size_t from = 0;
    if (value_is(then, VALUE_STR) && value_is(now, VALUE_STR)) {
        while (from < then->size && from < now->size && then->bytes[from] == now->bytes[from])
            from++;
        if (from == then->size && from == now->size)
            return;
        from = from > LEAD_BYTES ? from - LEAD_BYTES : 0;
        from -= text_unfinished(then->bytes, from);
    } else if (!then == !now && value_int(then, 0) == value_int(now, 0)) {
        return;
    }
    differ(comparison, name, NULL,
           arena_printf(arena, "was %s, is %s", excerpt(arena, then, from),
                        excerpt(arena, now, from)));
}

/* By their texts alone, since pages and pictures hold random ids. A purge removes the old ones. */
static void compare_displayed(struct result_compare *comparison, struct arena *arena)
{
    const struct value *then = value_get(comparison->then, "results"),
                       *now = value_get(comparison->now, "results");
    size_t count = then ? (size_t)max_of((int64_t)then->size, (int64_t)value_count(now)) : 0;
    for (size_t i = 0, known = comparison->differences->size;
         i < count && comparison->differences->size == known; i++)
        compare_values(comparison, arena, "results", value_get(value_at(then, i), "text/plain"),
                       value_get(value_at(now, i), "text/plain"));
}

/* The entries of a result's `files` and `omitted`, each path once. */
struct listed_files {
    struct value *list;
    struct table by_path;
};

static void list_files(struct listed_files *listed, struct arena *arena, const struct value *result)
{
    const struct value *lists[] = {value_get(result, "files"), value_get(result, "omitted")};
    listed->list = value_new(arena, VALUE_LIST);
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < value_count(lists[list]); i++) {
            struct value *entry = value_at(lists[list], i);
            const char *path = value_get_str(entry, "path");
            if (path && !table_get(&listed->by_path, path))
                table_put(&listed->by_path, path, value_push(listed->list, entry));
        }
    }
}

/* Whether the file was written, but the result does not say with what. */
static bool is_undescribed(const struct value *entry)
{
    const char *reason = value_get_str(entry, "reason");
    return same(reason, "too_many") || same(reason, "quota_exceeded");
}

static const char *fate(const struct value *entry)
{
    if (!entry)
        return "left alone";
    if (value_get(entry, "sha256") || is_undescribed(entry))
        return "written";
    return value_get_str(entry, value_get(entry, "reason") ? "reason" : "change");
}

/* The old file is where the stored run left it, and the new one arrives on stdin. */
static int compare_content(struct result_compare *comparison, const char *path, struct value *data)
{
    if (!data) {
        doubt(comparison, path, "the run's files do not fit in one reply (limits.job_mb)");
        return 0;
    }
    AUTO_ARENA struct arena arena = {0};
    struct value *job = visit_new_job(comparison->visit, &arena, "run");
    value_set_str(job, "language", "python");
    value_set_str(job, "code", assets_find(reprocess_assets, "compare.py")->data);
    value_push_str(value_set_new(job, "args", VALUE_LIST), path);
    value_push_str(value_set_new(job, "inputs", VALUE_LIST), path);
    value_set(job, "stdin", data);
    value_set(job, "revision", value_get(comparison->then, "revision"));
    value_set_bool(job, "commit", false);
    const struct value *result = visit_call(comparison->visit, &arena, job);
    if (!result)
        return -1;
    const char *answer = value_get_str(result, "stdout");
    if (same(value_get_str(value_get(result, "error"), "code"), "not_found"))
        doubt(comparison, path, "its stored version was pruned or purged");
    else if (!same(value_get_str(result, "status"), "ok") || !answer)
        doubt(comparison, path, answer && *answer ? answer : visit_message(result));
    else if (!same(answer, "same"))
        differ(comparison, "file", path, answer);
    return 0;
}

static int compare_file(struct result_compare *comparison, struct arena *arena,
                        const struct value *then, const struct value *now)
{
    const char *path = value_get_str(then ? then : now, "path");
    const char *old_hash = value_get_str(then, "sha256"), *new_hash = value_get_str(now, "sha256");
    /* Saving a file again within the resolution of its time stamps was no change. */
    bool resaved = !then && same(value_get_str(now, "change"), "modified");
    if (same(old_hash, new_hash))
        return 0;
    if (new_hash && (old_hash || resaved) && result_compare_needs_bytes(path))
        return compare_content(comparison, path, value_get(now, "data"));
    if (!same(fate(then), fate(now)))
        differ(comparison, "file", path,
               arena_printf(arena, "was %s, is %s", fate(then), fate(now)));
    else if (is_undescribed(then) || is_undescribed(now))
        doubt(comparison, path, "it is beyond limits.output_files or the workspace's quota");
    else if (old_hash)
        differ(comparison, "file", path,
               arena_printf(arena, "has other bytes (%" PRId64 " then, %" PRId64 " now)",
                            value_get_int(then, "size", 0), value_get_int(now, "size", 0)));
    return 0;
}

static int compare_files(struct result_compare *comparison, struct arena *arena)
{
    struct listed_files then = {0}, now = {0};
    list_files(&then, arena, comparison->then);
    list_files(&now, arena, comparison->now);
    int verdict = 0;
    for (size_t i = 0; verdict == 0 && i < then.list->size; i++) {
        const struct value *entry = value_at(then.list, i);
        verdict = compare_file(comparison, arena, entry,
                               table_get(&now.by_path, value_get_str(entry, "path")));
    }
    for (size_t i = 0; verdict == 0 && i < now.list->size; i++) {
        const struct value *entry = value_at(now.list, i);
        if (!table_get(&then.by_path, value_get_str(entry, "path")))
            verdict = compare_file(comparison, arena, NULL, entry);
    }
    table_free(&then.by_path);
    table_free(&now.by_path);
    return verdict;
}

int result_compare_judge(struct result_compare *comparison)
{
    static const char *const fields[] = {"status", "exit_code", "stdout", "value"};
    const char *status = value_get_str(comparison->then, "status");
    /* How far a program had got when it was stopped is a matter of chance. */
    if (same(status, value_get_str(comparison->now, "status")) &&
        (same(status, "timeout") || same(status, "out_of_memory")))
        return 0;
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        compare_values(comparison, &arena, fields[i], value_get(comparison->then, fields[i]),
                       value_get(comparison->now, fields[i]));
    compare_displayed(comparison, &arena);
    return compare_files(comparison, &arena);
}
