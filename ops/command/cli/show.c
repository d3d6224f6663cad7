#include "ops/command/cli/show.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "common/base/text.h"
#include "ops/command/terminal/columns.h"

/* A table's columns end with a NULL key. `add` appends a cell's text, not yet escaped. */
struct result_column {
    const char *key, *title;
    void (*add)(struct buffer *out, const struct value *cell);
};

#define COLUMNS(...) ((const struct result_column[]){__VA_ARGS__, {0}})

static void add_plain(struct buffer *out, const struct value *cell)
{
    if (value_is(cell, VALUE_INT))
        buffer_printf(out, "%" PRId64, cell->number);
    else if (value_is(cell, VALUE_STR))
        buffer_add(out, cell->bytes, cell->size);
    else
        buffer_add_text(out, "-");
}

static void add_time(struct buffer *out, const struct value *cell)
{
    time_t seconds = value_int(cell, 0) / 1000;
    struct tm parts;
    char text[64] = "-";
    if (gmtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    buffer_add_text(out, text);
}

/* The field of a journalled job that best says what it was about. */
static void add_subject(struct buffer *out, const struct value *job)
{
    static const char *const keys[] = {"path", "source", "name", "language", "revision"};
    const struct value *files = value_get(job, "files");
    const struct value *subject = NULL;
    for (size_t i = 0; i < COUNT_OF(keys) && !subject; i++)
        subject = value_get(value_count(files) ? value_at(files, 0) : job, keys[i]);
    add_plain(out, subject);
    if (value_count(files) > 1)
        buffer_printf(out, " and %zu more", value_count(files) - 1);
}

static void add_table(struct buffer *out, const struct value *rows,
                      const struct result_column *columns)
{
    AUTO_COLUMNS struct columns table = {0};
    while (columns[table.count].key)
        table.count++;
    for (size_t i = 0; i < table.count; i++)
        columns_add(&table, columns[i].title, strlen(columns[i].title));
    for (size_t row = 0; row < value_count(rows); row++) {
        for (size_t i = 0; i < table.count; i++) {
            AUTO_BUFFER struct buffer cell = {0};
            (columns[i].add ? columns[i].add
                            : add_plain)(&cell, value_get(value_at(rows, row), columns[i].key));
            columns_add(&table, buffer_text(&cell), cell.size);
        }
    }
    columns_write(&table, out);
}

static void add_line(struct buffer *out, const char *indent, const char *name,
                     const struct value *value)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%s%s ", indent, name ? name : "");
    add_plain(&line, value);
    text_escape(out, line.data, line.size, "");
    buffer_add_text(out, "\n");
}

static void add_pairs(struct buffer *out, const struct value *map)
{
    for (size_t i = 0; i < value_count(map); i++)
        add_line(out, "  ", value_key_at(map, i), value_at(map, i));
}

void show_changes(struct buffer *out, const struct value *result)
{
    const struct value *files = value_get(result, "files");
    for (size_t i = 0; i < value_count(files); i++)
        add_line(out, "", value_get_str(value_at(files, i), "change"),
                 value_get(value_at(files, i), "path"));
    add_line(out, value_count(files) ? "" : "no current file changed; ", "revision",
             value_get(result, "revision"));
}

void show_copied(struct buffer *out, const struct value *result)
{
    const struct value *missing = value_get(result, "missing");
    for (size_t i = 0; i < value_count(missing); i++)
        add_line(out, "", "skipped", value_at(missing, i));
    show_changes(out, result);
}

void show_nothing(struct buffer *out, const struct value *result)
{
}

void show_files(struct buffer *out, const struct value *result)
{
    add_table(out, value_get(result, "files"), COLUMNS({"size", "BYTES"}, {"path", "PATH"}));
}

void show_saved(struct buffer *out, const struct value *result)
{
    if (value_get(result, "saved"))
        add_line(out, "", "saved", value_at(value_get(result, "saved"), 0));
}

void show_picture(struct buffer *out, const struct value *result)
{
    show_saved(out, result);
    buffer_printf(out, "%" PRId64 " x %" PRId64 " pixels; pages: %" PRId64 "\n",
                  value_get_int(result, "width", 0), value_get_int(result, "height", 0),
                  value_get_int(result, "pages", 1));
}

void show_history(struct buffer *out, const struct value *result)
{
    add_table(out, value_get(result, "history"),
              COLUMNS({"entry", "ENTRY"}, {"revision", "REVISION"}, {"time", "TIME", add_time},
                      {"op", "OP"}, {"status", "STATUS"}, {"job", "SUBJECT", add_subject},
                      {"explain", "EXPLAIN"}));
}

void show_skills(struct buffer *out, const struct value *result)
{
    add_table(out, value_get(result, "skills"),
              COLUMNS({"name", "NAME"}, {"description", "DESCRIPTION"}));
}

void show_cancelled(struct buffer *out, const struct value *result)
{
    buffer_add_text(out, value_get_bool(result, "cancelled", false)
                             ? "cancelled\n"
                             : "not cancelled: the job is unknown, finished or committing\n");
}

void show_capabilities(struct buffer *out, const struct value *result)
{
    static const char *const facts[] = {"version", "image", "isolation", "timezone"};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        add_line(out, "", facts[i], value_get(result, facts[i]));
    const struct value *languages = value_get(result, "languages");
    for (size_t i = 0; i < value_count(languages); i++) {
        add_line(out, "language ", value_key_at(languages, i),
                 value_get(value_at(languages, i), "version"));
        add_pairs(out, value_get(value_at(languages, i), "libraries"));
    }
    buffer_add_text(out, "programs\n");
    add_pairs(out, value_get(result, "programs"));
    buffer_add_text(out, "limits\n");
    add_pairs(out, value_get(result, "limits"));
}

void show_conversations(struct buffer *out, const struct value *result)
{
    add_table(out, value_get(result, "conversations"),
              COLUMNS({"conversation", "CONVERSATION"}, {"tenant", "TENANT"}, {"files", "FILES"},
                      {"size", "BYTES"}, {"revision", "REVISION"},
                      {"last_use", "LAST_USE", add_time}));
}

static void add_exactly(struct buffer *out, const struct value *text)
{
    if (value_is(text, VALUE_STR))
        buffer_add(out, text->bytes, text->size);
}

void show_text(struct buffer *out, const struct value *result)
{
    add_exactly(out, value_get(result, "text"));
}

void show_diff(struct buffer *out, const struct value *result)
{
    add_exactly(out, value_get(result, "diff"));
}
