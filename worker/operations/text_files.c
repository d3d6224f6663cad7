/* The `read` and `edit` operations. Both work on a file's text as UTF-8, whatever its encoding. */
#include <inttypes.h>
#include <string.h>

#include "common/encoding.h"
#include "common/text.h"
#include "worker/operations/diff.h"
#include "worker/operations/files.h"
#include "worker/operations/handlers.h"
#include "worker/operations/replacement.h"

enum { READ_CHARACTERS = 64000, DIFF_BYTES = 64000 };

struct text_file {
    const struct file *file;
    const struct encoding *encoding;
    struct buffer text;
};

#define AUTO_TEXT_FILE __attribute__((cleanup(text_file_free)))

static void text_file_free(struct text_file *source)
{
    buffer_free(&source->text);
}

/* A PDF need not have a byte that gives it away. */
static bool is_pdf(const char *data)
{
    return starts_with(data, "%PDF-");
}

static int load(struct task *task, struct text_file *source)
{
    const struct file *file = source->file = manifest_find(
        &task->conversation.manifest, value_get_str(task->job.fields, "path"), &task->fault);
    if (!file)
        return -1;
    if (file->size > task->limits->job_mb * MB)
        return FAULT(&task->fault, "too_large",
                     "\"%s\" is %" PRId64 " bytes, and %s takes files up to %" PRId64
                     " MB (limits.job_mb); run a program on it",
                     file->path, file->size, task->job.op->name, task->limits->job_mb);
    const char *data =
        conversation_read_file(&task->conversation, file, 0, file->size, &task->fault);
    if (!data)
        return -1;
    if (is_pdf(data) ||
        !(source->encoding = encoding_decode(&source->text, data, (size_t)file->size)))
        return FAULT(&task->fault, "not_text",
                     "\"%s\" (%s) is not text in UTF-8, UTF-16 with a BOM or Windows-1252; run a "
                     "program on it, or use view for an image or a PDF",
                     file->path, file->mime);
    return 0;
}

int handle_read(struct task *task)
{
    AUTO_TEXT_FILE struct text_file source = {0};
    if (load(task, &source) < 0)
        return -1;
    struct span text = span_of(&source.text);
    size_t first = (size_t)value_get_int(task->job.fields, "offset", 1);
    size_t limit = (size_t)value_get_int(task->job.fields, "limit", INT64_MAX);
    size_t total = lines_count(text), from = lines_skip(text, 0, first - 1);
    size_t asked = lines_skip(text, from, limit) - from;
    struct span given = {text.data + from, text_prefix(text.data + from, asked, READ_CHARACTERS)};
    value_set(task->result, "text", value_new_strn(task->arena, given.data, given.size));
    value_set_int(task->result, "total_lines", (int64_t)total);
    value_set_bool(task->result, "truncated", given.size < asked);
    if (first > 1 && first > total)
        task_warn(task, "offset %zu is past the last line, %zu", first, total);
    return 0;
}

static struct span field(const struct task *task, const char *name)
{
    const struct value *value = value_get(task->job.fields, name);
    return (struct span){value->bytes, value->size};
}

static int store(struct task *task, const struct text_file *source, struct span text)
{
    AUTO_BUFFER struct buffer bytes = {0};
    const struct file *file = source->file;
    const char *lacking = encoding_encode(&bytes, source->encoding, text.data, text.size);
    if (lacking)
        return FAULT(&task->fault, "invalid_job",
                     "\"%s\" is in %s, which cannot hold \"%.*s\"; use other characters, or "
                     "convert the file to UTF-8 first",
                     file->path, source->encoding->name,
                     (int)text_prefix(lacking, (size_t)(text.data + text.size - lacking), 1),
                     lacking);
    return files_store(task, file->path, buffer_text(&bytes), bytes.size, file->uploaded);
}

/* To a diff, a file whose lines all end in a lone CR would be one line. */
static void report_diff(struct task *task, const char *path, struct span before, struct span after)
{
    AUTO_BUFFER struct buffer diff = {0};
    AUTO_BUFFER struct buffer lf_before = {0};
    AUTO_BUFFER struct buffer lf_after = {0};
    if (!memchr(before.data, '\n', before.size) && memchr(before.data, '\r', before.size)) {
        lines_unify(&lf_before, before);
        lines_unify(&lf_after, after);
        before = span_of(&lf_before);
        after = span_of(&lf_after);
    }
    if (!diff_write(&diff, path, before, after, DIFF_BYTES))
        task_warn(task, "the edit is complete, but its diff is over %d bytes and was abridged",
                  DIFF_BYTES);
    else if (!diff.size)
        task_warn(task, "nothing changed: old and new are the same, apart from any line ends");
    value_set(task->result, "diff", value_new_strn(task->arena, buffer_text(&diff), diff.size));
}

int handle_edit(struct task *task)
{
    AUTO_TEXT_FILE struct text_file source = {0};
    AUTO_BUFFER struct buffer edited = {0};
    if (load(task, &source) < 0)
        return -1;
    struct replacement replacement = {
        .path = source.file->path,
        .old = field(task, "old"),
        .new = field(task, "new"),
        .all = value_get_bool(task->job.fields, "all", false),
        .most_mb = task->limits->file_mb,
    };
    if (memchr(replacement.new.data, '\0', replacement.new.size))
        return FAULT(&task->fault, "invalid_job", "new holds a NUL, which a text file cannot");
    if (replacement_apply(&replacement, span_of(&source.text), &edited, &task->fault) < 0 ||
        store(task, &source, span_of(&edited)) < 0)
        return -1;
    report_diff(task, replacement.path, span_of(&source.text), span_of(&edited));
    files_report(task);
    return 0;
}
