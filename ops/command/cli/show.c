#include "ops/command/cli/show.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "common/base/text.h"

enum { MAX_COLUMNS = 8, GAP = 2 };

/* A table's columns end with a NULL key. */
struct column {
    const char *key, *title;
    void (*add)(struct buffer *out, const struct value *cell);
};

#define COLUMNS(...) ((const struct column[]){__VA_ARGS__, {0}})

static void add_plain(struct buffer *out, const struct value *cell)
{
    if (value_is(cell, VALUE_INT))
        buffer_printf(out, "%" PRId64, cell->number);
    else if (value_is(cell, VALUE_STR))
        text_escape(out, cell->bytes, cell->size, "");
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
    static const char *const keys[] = {"path", "name", "language", "revision"};
    const struct value *files = value_get(job, "files");
    const struct value *subject = value_get(value_at(files, 0), "path");
    for (size_t i = 0; i < COUNT_OF(keys) && !subject; i++)
        subject = value_get(job, keys[i]);
    add_plain(out, subject);
    if (value_count(files) > 1)
        buffer_printf(out, " and %zu more", value_count(files) - 1);
}

/* Row 0 holds the titles. Returns the cell's width. */
static int64_t add_cell(struct buffer *out, const struct value *rows, size_t row,
                        const struct column *column)
{
    size_t start = out->size;
    if (row == 0)
        buffer_add_text(out, column->title);
    else
        (column->add ? column->add : add_plain)(out,
                                                value_get(value_at(rows, row - 1), column->key));
    return (int64_t)text_count(buffer_text(out) + start, out->size - start);
}

static void add_table(struct buffer *out, const struct value *rows, const struct column *columns)
{
    int64_t widths[MAX_COLUMNS] = {0};
    AUTO_BUFFER struct buffer draft = {0};
    for (size_t row = 0; row <= value_count(rows); row++)
        for (size_t i = 0; columns[i].key; i++)
            widths[i] = max_of(widths[i], add_cell(&draft, rows, row, &columns[i]));
    for (size_t row = 0; row <= value_count(rows); row++) {
        for (size_t i = 0; columns[i].key; i++) {
            int64_t width = add_cell(out, rows, row, &columns[i]);
            if (columns[i + 1].key)
                buffer_printf(out, "%*s", (int)(widths[i] - width) + GAP, "");
        }
        buffer_add_text(out, "\n");
    }
}

static void add_line(struct buffer *out, const char *indent, const char *name,
                     const struct value *value)
{
    AUTO_FREE char *label = must_format("%s%s", indent, name ? name : "");
    add_plain(out, &(struct value){VALUE_STR, strlen(label), .bytes = label});
    buffer_add_text(out, " ");
    add_plain(out, value);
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
    static const char *const facts[] = {"version", "image", "timezone"};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        add_line(out, "", facts[i], value_get(result, facts[i]));
    const struct value *languages = value_get(result, "languages");
    for (size_t i = 0; i < value_count(languages); i++) {
        add_line(out, "language ", value_key_at(languages, i),
                 value_get(value_at(languages, i), "version"));
        add_pairs(out, value_get(value_at(languages, i), "libraries"));
    }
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
