#include "ops/command/gateway/open_webui/tools/outcome.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/base64.h"
#include "common/base/table.h"

/* Lines for the files of a listing, and for those that a call mentions in passing. */
enum { MOST_LINES = 200, FEW_LINES = 20, MOST_DEPTH = 3 };

static const char *const left_out[] = {
    "v",     "type",  "id",      "tenant", "user", "trace", "revision", "duplicate", "error",
    "usage", "files", "omitted", "hidden", "data", "mime",  "folders",  "ttl_s",     "metadata",
};

struct file_group {
    const char *folder, *note;
    const struct value *first;
    size_t count;
};

static const char *path_of(const struct value *file)
{
    return value_is(file, VALUE_STR) ? value_str(file) : value_get_str(file, "path");
}

static const char *note_of(struct arena *arena, const struct value *file)
{
    const char *reason = value_get_str(file, "reason"), *change = value_get_str(file, "change");
    if (reason)
        return same(reason, "too_many") ? "written" : arena_printf(arena, "not stored: %s", reason);
    return change ? change : "";
}

static const char *folder_of(struct arena *arena, const char *path, int depth)
{
    const char *end = path;
    for (const char *slash; depth-- > 0 && (slash = strchr(end, '/'));)
        end = slash + 1;
    return arena_copy(arena, path, (size_t)(end - path));
}

static const char *name_file(struct arena *arena, const struct value *file)
{
    const char *note = note_of(arena, file);
    if (value_get(file, "size"))
        note = arena_printf(arena, "%s%s%" PRId64 " bytes", note, *note ? ", " : "",
                            value_get_int(file, "size", 0));
    return *note ? arena_printf(arena, "%s (%s)", path_of(file), note) : path_of(file);
}

static void add_group(void *item, void *context)
{
    const struct file_group *group = item;
    struct value *lines = context;
    if (group->count == 1)
        value_push_str(lines, name_file(lines->arena, group->first));
    else
        value_push_str(lines,
                       arena_printf(lines->arena, "%s: %zu files%s%s, such as %s",
                                    *group->folder ? group->folder : "./", group->count,
                                    *group->note ? " " : "", group->note, path_of(group->first)));
}

/* One line for each kind of change in each folder. Files at the top may have their own lines. */
static struct value *sum_up(struct arena *arena, const struct value *files, int depth,
                            bool names_top)
{
    AUTO_TABLE struct table groups = {0};
    AUTO_ARENA struct arena scratch = {0};
    for (size_t i = 0; i < files->size; i++) {
        const struct value *file = value_at(files, i);
        const char *path = path_of(file), *folder = folder_of(&scratch, path, depth);
        const char *note = note_of(&scratch, file);
        const char *key =
            arena_printf(&scratch, "%s\n%s", names_top && !*folder ? path : folder, note);
        struct file_group *group = table_get(&groups, key);
        if (!group) {
            group = arena_alloc(&scratch, sizeof *group);
            *group = (struct file_group){folder, note, file};
            table_put(&groups, key, group);
        }
        group->count++;
    }
    struct value *lines = value_new(arena, VALUE_LIST);
    table_each(&groups, add_group, lines);
    return lines;
}

/* Every file is named or counted. */
static struct value *list_files(struct arena *arena, const struct value *files, size_t most_lines)
{
    struct value *lines = value_new(arena, VALUE_LIST);
    if (files->size <= most_lines) {
        for (size_t i = 0; i < files->size; i++)
            value_push_str(lines, name_file(arena, value_at(files, i)));
        return lines;
    }
    for (int names_top = 1; names_top >= 0; names_top--)
        for (int depth = MOST_DEPTH; depth > 0; depth--)
            if ((lines = sum_up(arena, files, depth, names_top))->size <= most_lines)
                return lines;
    return sum_up(arena, files, 0, false);
}

/* Open WebUI has no limit on the files that it offers, so those past the pool's are no different.
 */
static void add_files(struct arena *arena, struct value *told, const struct value *result,
                      bool is_listing)
{
    struct value *files = value_new(arena, VALUE_LIST);
    const struct value *lists[] = {value_get(result, "files"), value_get(result, "omitted")};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < value_count(lists[list]); i++)
            value_push(files, value_at(lists[list], i));
    if (is_listing || files->size)
        value_set(told, "files", list_files(arena, files, is_listing ? MOST_LINES : FEW_LINES));
    if (value_count(value_get(result, "hidden")))
        value_set(told, "hidden", list_files(arena, value_get(result, "hidden"), FEW_LINES));
}

static bool is_worth_telling(const char *name, const struct value *value)
{
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (same(name, left_out[i]))
            return false;
    if (value_is(value, VALUE_BOOL))
        return value->flag;
    if (value_is(value, VALUE_STR) || value_is(value, VALUE_LIST))
        return value->size > 0 || same(name, "stdout") || same(name, "text");
    return !value_is(value, VALUE_NIL);
}

static const char *data_url(struct arena *arena, const struct value *result)
{
    const struct value *data = value_get(result, "data");
    return arena_printf(arena, "data:%s;base64,%s", value_get_str(result, "mime"),
                        base64_encode(arena, data->bytes, data->size, BASE64_STANDARD));
}

struct value *outcome_describe(struct arena *arena, const struct value *job,
                               const struct value *result)
{
    const char *op = value_get_str(job, "op");
    struct value *told = value_new(arena, VALUE_MAP);
    value_set(told, "status", value_get(result, "status"));
    value_set(told, "error", value_get(value_get(result, "error"), "message"));
    for (size_t i = 0; i < value_count(result); i++)
        if (is_worth_telling(value_key_at(result, i), value_at(result, i)))
            value_set(told, value_key_at(result, i), value_at(result, i));
    add_files(arena, told, result, same(op, "list"));
    if (same(op, "view") && value_is(value_get(result, "data"), VALUE_BIN))
        value_set_str(told, "image", data_url(arena, result));
    return told;
}
