#include "worker/operations/run/sources.h"

#include <string.h>

#include "common/protocol/path.h"

#define WORD_ENDS " \t\n;&|()<>'\"`"

enum { MOST_SCANNED_MODULES = 32, MOST_SOUGHT_SCRIPTS = 16 };

static struct value *read_stored(struct task *task, const struct file *file)
{
    int64_t size = min_of(file->size, TEMPLATES_SCANNED_BYTES);
    const char *text = conversation_read_file(&task->conversation, file, 0, size, &task->fault);
    return value_new_strn(task->arena, text ? text : "", text ? (size_t)size : 0);
}

static void add_text(struct sources *sources, const struct value *text)
{
    if (text)
        value_push(sources->texts,
                   value_new_strn(sources->task->arena, text->bytes,
                                  (size_t)min_of((int64_t)text->size, TEMPLATES_SCANNED_BYTES)));
}

struct sources sources_of_program(struct task *task, const struct manifest *shown, const char *path,
                                  const struct value *code)
{
    struct sources sources = {task, shown, path ? manifest_get(shown, path) : NULL,
                              value_new(task->arena, VALUE_LIST)};
    if (code)
        add_text(&sources, code);
    else if (sources.program)
        value_push(sources.texts, read_stored(task, sources.program));
    return sources;
}

/* As in `bash tools/run.sh` or `./report.py`, but not `cat report.py`. */
static bool may_start_script(const char *word, size_t size)
{
    return size > 3 && (starts_with(word, "./") || starts_with(word + size - 3, ".sh"));
}

static void add_script(struct sources *sources, const char *folder, const char *word, size_t size)
{
    struct task *task = sources->task;
    struct fault ignored;
    const char *name = *word == '/' || !folder
                           ? arena_printf(task->arena, "%.*s", (int)size, word)
                           : arena_printf(task->arena, "%s/%.*s", folder, (int)size, word);
    const char *path = path_clean(task->arena, name, strlen(name), &ignored);
    const struct file *file = path ? manifest_get(sources->shown, path) : NULL;
    if (file && !file->folder &&
        (file->executable || same(path_extension(path), "sh") || same(path_extension(path), "py")))
        value_push(sources->texts, read_stored(task, file));
}

/* The list grows meanwhile, so a script that another starts is found too. */
static void add_named_scripts(struct sources *sources, const char *folder)
{
    int left = MOST_SOUGHT_SCRIPTS;
    for (size_t i = 0; i < sources->texts->size; i++) {
        const char *word = value_at(sources->texts, i)->bytes;
        for (size_t size; left && *(word += strspn(word, WORD_ENDS)); word += size) {
            size = strcspn(word, WORD_ENDS);
            if (!may_start_script(word, size))
                continue;
            add_script(sources, folder, word, size);
            left--;
        }
    }
}

static int count_mentions(const struct sources *sources, const char *words)
{
    int count = 0;
    for (size_t i = 0; i < sources->texts->size; i++)
        for (const char *at = value_at(sources->texts, i)->bytes; (at = strstr(at, words)); at++)
            count++;
    return count;
}

bool sources_start_python(struct sources *sources, const char *folder)
{
    const struct value *fields = sources->task->job.fields, *args = value_get(fields, "args");
    for (size_t i = 0; i < value_count(args); i++)
        add_text(sources, value_at(args, i));
    add_named_scripts(sources, folder);
    /* One that is named by its path is never warm. */
    if (count_mentions(sources, "python") == count_mentions(sources, "bin/python"))
        return false;
    /* A warm program is no child of bash, which would report that it took no CPU time. */
    if (count_mentions(sources, "time python"))
        return false;
    add_text(sources, value_get(fields, "stdin"));
    return true;
}

static enum template_id consider(enum template_id id, const struct value *text)
{
    return templates_choose(id, text->bytes, text->size);
}

/* Only the first stored files count, beginning with those that are in no folder. */
enum template_id sources_choose_template(const struct sources *sources, enum template_id least)
{
    const struct manifest *shown = sources->shown;
    enum template_id id = least;
    for (size_t i = 0; i < sources->texts->size; i++)
        id = consider(id, value_at(sources->texts, i));
    int left = MOST_SCANNED_MODULES;
    for (int nested = 0; nested <= 1; nested++) {
        for (size_t i = 0; i < shown->count && left && id + 1 < TEMPLATE_COUNT; i++) {
            const struct file *file = shown->files[i];
            if (file->folder || file == sources->program ||
                (strchr(file->path, '/') != NULL) != nested ||
                !same(path_extension(file->path), "py"))
                continue;
            id = consider(id, read_stored(sources->task, file));
            left--;
        }
    }
    return id;
}
