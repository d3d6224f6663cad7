#include "worker/operations/run/displayed.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/io.h"
#include "common/base/text.h"
#include "common/protocol/wire.h"
#include "worker/operations/run/notes.h"

/* Each is a series of msgpack maps, and together they keep within limits.results_mb. */
#define SHOWN_FILE "results.shown"
#define FINAL_FILE "results.final"
#define NOTES_FILE "results.notes"

#define MEDIA_TYPE_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789+-._/"

enum { MOST_SHOWN = 1000, MOST_FORMS = 16, MEDIA_TYPE_BYTES = 100, MSGPACK_BIN_32 = 0xc6 };

static bool is_wanted(const struct task *task)
{
    return value_get_bool(task->job.fields, "rich", false);
}

const char *displayed_option(const struct task *task)
{
    return is_wanted(task)
               ? arena_printf(task->arena, ",rich:%" PRId64, task->limits->results_mb * MB)
               : "";
}

static bool read_form(struct wire_reader *reader, struct value *forms)
{
    struct arena *arena = forms->arena;
    struct value key, content;
    if (!wire_read(reader, &key) || key.type != VALUE_STR || key.size > MEDIA_TYPE_BYTES)
        return false;
    /* The reader gives bytes as a str. */
    bool is_bytes = reader->at < reader->end && *reader->at == MSGPACK_BIN_32;
    if (!wire_read(reader, &content) || content.type != VALUE_STR)
        return false;
    const char *type = arena_copy(arena, key.bytes, key.size);
    if (strspn(type, MEDIA_TYPE_CHARACTERS) != key.size || !strchr(type, '/'))
        return false;
    if (is_bytes)
        return value_set(
            forms, type,
            value_new_bin(arena, arena_copy(arena, content.bytes, content.size), content.size));
    return text_is_valid(content.bytes, content.size) &&
           value_set(forms, type, value_new_strn(arena, content.bytes, content.size));
}

/* Returns NULL at the end, and at what is malformed or was cut short by a kill. */
static struct value *read_forms(struct wire_reader *reader, struct arena *arena)
{
    struct value map;
    if (!wire_read(reader, &map) || map.type != VALUE_MAP || map.size > MOST_FORMS)
        return NULL;
    struct value *forms = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i < map.size; i++)
        if (!read_form(reader, forms))
            return NULL;
    return value_is(value_get(forms, "text/plain"), VALUE_STR) ? forms : NULL;
}

/* Adds up to `most` from a file to the results, and takes its size from `room`. */
static int take(struct task *task, const struct cell *cell, const char *name, size_t most,
                size_t *room)
{
    AUTO_CLOSE int fd = cell_open_job_file(cell, name);
    AUTO_BUFFER struct buffer bytes = {0};
    if (fd < 0)
        return 0;
    if (io_read_all(fd, &bytes, *room) < 0) {
        if (errno != EFBIG)
            return FAULT_ERRNO(&task->fault, "sandbox", CELL_UNREADABLE_FORMAT, name);
        task_warn(task, "what was displayed is over limits.results_mb, and is not in results");
        return 0;
    }
    *room -= bytes.size;
    const unsigned char *start = (const unsigned char *)buffer_text(&bytes);
    struct wire_reader reader = {start, start + bytes.size};
    for (struct value *forms; most-- > 0 && (forms = read_forms(&reader, task->arena));)
        value_push(value_get(task->result, "results"), forms);
    return 0;
}

int displayed_report(struct task *task, bool is_python, const struct cell *cell)
{
    if (!is_wanted(task))
        return 0;
    struct value *results = value_set_new(task->result, "results", VALUE_LIST);
    struct value *value = value_get(task->result, "value");
    size_t room = (size_t)(task->limits->results_mb * MB);
    if (is_python && take(task, cell, SHOWN_FILE, MOST_SHOWN, &room) < 0)
        return -1;
    size_t shown = results->size;
    if (value && take(task, cell, FINAL_FILE, 1, &room) < 0)
        return -1;
    if (value && results->size == shown)
        value_set(value_push(results, value_new(task->arena, VALUE_MAP)), "text/plain", value);
    return notes_warn(task, cell, NOTES_FILE);
}
