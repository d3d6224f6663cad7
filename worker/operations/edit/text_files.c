/* The `read` and `edit` operations. Both work on a file's text as UTF-8, whatever its encoding. */
#include <inttypes.h>
#include <string.h>

#include "common/base/encoding.h"
#include "common/base/text.h"
#include "worker/operations/edit/diff.h"
#include "worker/operations/edit/openers.h"
#include "worker/operations/edit/replacement.h"
#include "worker/operations/task/drafted_files.h"
#include "worker/operations/task/handle.h"

enum { READ_CHARACTERS = 64000, DIFF_BYTES = 64000, SHOWN_NAME_BYTES = 40 };

#define SOME_ENCODINGS "WINDOWS-1251, WINDOWS-1250, ISO-8859-1, GBK, CP932 or UTF-16LE"

struct text_file {
    const struct file *file;
    struct encoded encoded;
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

static int refuse_name(struct task *task, const char *name)
{
    AUTO_BUFFER struct buffer inert = {0};
    text_escape(&inert, name, strnlen(name, SHOWN_NAME_BYTES), "");
    return FAULT(&task->fault, "invalid_job",
                 "encoding \"%s\" is unknown; give a name that iconv knows, such as UTF-8, %s",
                 buffer_text(&inert), SOME_ENCODINGS);
}

static int refuse_bytes(struct task *task, const struct text_file *source)
{
    const struct encoded *encoded = &source->encoded;
    return FAULT(&task->fault, "not_text",
                 "\"%s\" is not valid %s: byte %zu (0x%02X), in line %zu, begins no character; "
                 "give another encoding, or run a program on it",
                 source->file->path, encoded->encoding, encoded->end + 1,
                 (unsigned char)encoded->data[encoded->end],
                 lines_count_ends(span_of(&source->text)) + 1);
}

static int refuse_binary(struct task *task, const struct text_file *source, const char *name)
{
    const struct file *file = source->file;
    const char *advice = openers_advise(file->mime, source->encoded.data, source->encoded.size);
    return FAULT(&task->fault, "not_text",
                 "\"%s\" (%s) is not text in %s; %s; if it is text of another kind, such as "
                 "UTF-16LE, name that in encoding",
                 file->path, file->mime, name ? name : "UTF-8, UTF-16 with a BOM or Windows-1252",
                 advice ? advice : "run a program on it, or use view for an image or a document");
}

static void warn_of_doubts(struct task *task, const struct encoded *encoded, const char *name)
{
    const char *marked = encoding_marked(encoded->data, encoded->size);
    if (encoded->assumed && name)
        task_warn(task,
                  "the file has no byte order mark, so %s was taken for %s; if the text looks "
                  "wrong, name the other order in encoding",
                  name, encoded->encoding);
    else if (encoded->assumed)
        task_warn(
            task, "the file is not valid UTF-8, so it was taken for Windows-1252; if %s",
            encoding_is_cut_utf8(encoded->data, encoded->size)
                ? "it is UTF-8 whose last character was cut, as it seems, set encoding to UTF-8"
                : "the text looks wrong, set encoding to the right one, such as " SOME_ENCODINGS);
    if (marked && !encoded->start)
        task_warn(task, "the file begins with the byte order mark of %s, but was read as %s",
                  marked, encoded->encoding);
    if (encoded->end < encoded->size)
        task_warn(task,
                  "the file ends within a character of %s, so it was cut short or has another "
                  "encoding; the text leaves out that character, and the file keeps its bytes",
                  encoded->encoding);
}

static int decode(struct task *task, struct text_file *source)
{
    const char *name = value_get_str(task->job.fields, "encoding");
    enum encoding_verdict verdict = encoding_read(&source->encoded, name, &source->text);
    if (verdict == ENCODING_UNKNOWN && name)
        return refuse_name(task, name);
    if (verdict == ENCODING_INVALID)
        return refuse_bytes(task, source);
    if (verdict != ENCODING_TEXT || is_pdf(source->encoded.data))
        return refuse_binary(task, source, name);
    warn_of_doubts(task, &source->encoded, name);
    return 0;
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
    source->encoded = (struct encoded){data, (size_t)file->size};
    return decode(task, source);
}

/* A place in a text. Both count from 1, and a column is a character. */
struct place {
    size_t line, column;
};

static size_t find_column(struct task *task, struct span text, size_t line_at, struct place place)
{
    size_t size = lines_skip(text, line_at, 1) - line_at;
    size_t skipped = text_prefix(text.data + line_at, size, place.column - 1);
    if (size && skipped == size)
        task_warn(task, "column %zu is past the end of line %zu", place.column, place.line);
    return line_at + skipped;
}

/* `given` began at `start`, and more of the text follows it. */
static void advise_reading_on(struct task *task, struct span given, struct place start)
{
    bool within_crlf = given.data[given.size - 1] == '\r' && given.data[given.size] == '\n';
    size_t lines = lines_count_ends(given) - within_crlf;
    if (lines)
        task_warn(task, "the text was cut at %d characters; read on with offset %zu%s",
                  READ_CHARACTERS, start.line + lines, start.column > 1 ? " and column 1" : "");
    else
        task_warn(task,
                  "line %zu is too long for one read; read on by repeating this call with column "
                  "%zu, or run a program on the file",
                  start.line, start.column + READ_CHARACTERS);
}

int handle_read(struct task *task)
{
    AUTO_TEXT_FILE struct text_file source = {0};
    if (load(task, &source) < 0)
        return -1;
    struct span text = span_of(&source.text);
    struct place start = {(size_t)value_get_int(task->job.fields, "offset", 1),
                          (size_t)value_get_int(task->job.fields, "column", 1)};
    size_t limit = (size_t)value_get_int(task->job.fields, "limit", INT64_MAX);
    size_t total = lines_count(text), line_at = lines_skip(text, 0, start.line - 1);
    size_t from = find_column(task, text, line_at, start);
    size_t asked = lines_skip(text, line_at, limit) - from;
    struct span given = {text.data + from, text_prefix(text.data + from, asked, READ_CHARACTERS)};
    value_set(task->result, "text", value_new_strn(task->arena, given.data, given.size));
    value_set_int(task->result, "total_lines", (int64_t)total);
    value_set_bool(task->result, "truncated", given.size < asked);
    value_set_str(task->result, "encoding", source.encoded.encoding);
    if (start.line > 1 && start.line > total)
        task_warn(task, "offset %zu is past the last line, %zu", start.line, total);
    if (given.size < asked)
        advise_reading_on(task, given, start);
    return 0;
}

static struct span field(const struct task *task, const char *name)
{
    const struct value *value = value_get(task->job.fields, name);
    return (struct span){value->bytes, value->size};
}

static int check_new(struct task *task, const struct text_file *source, struct span new)
{
    const struct encoded *encoded = &source->encoded;
    if (memchr(new.data, '\0', new.size))
        return FAULT(&task->fault, "invalid_job", "new holds a NUL, which a text file cannot");
    if (encoded->assumed && text_count(new.data, new.size) < new.size &&
        !value_get(task->job.fields, "encoding") &&
        encoding_is_cut_utf8(encoded->data, encoded->size))
        return FAULT(&task->fault, "invalid_job",
                     "\"%s\" is valid UTF-8 but for its last character, so it is unclear how to "
                     "write new; set encoding to UTF-8 or WINDOWS-1252",
                     source->file->path);
    return 0;
}

static int store(struct task *task, const struct text_file *source, struct rewrite *rewrite,
                 struct span text)
{
    const struct file *file = source->file;
    const struct encoded *encoded = &source->encoded;
    if (rewrite_finish(rewrite, text))
        return drafted_files_put(task, file->path, buffer_text(&rewrite->bytes),
                                 rewrite->bytes.size, file->uploaded);
    const char *lacking = rewrite->lacking;
    if (!lacking)
        return FAULT(&task->fault, "invalid_job",
                     "\"%s\" is in %s, in which this edit would change the text around it; convert "
                     "the file to UTF-8 first",
                     file->path, encoded->encoding);
    return FAULT(&task->fault, "invalid_job",
                 "\"%s\" %s %s, which cannot hold \"%.*s\"; %suse other characters, or convert the "
                 "file to UTF-8 first",
                 file->path, encoded->assumed ? "was taken for" : "is in", encoded->encoding,
                 (int)text_prefix(lacking, (size_t)(text.data + text.size - lacking), 1), lacking,
                 encoded->assumed ? "set encoding to the right one, " : "");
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
    AUTO_REWRITE struct rewrite rewrite = {0};
    if (load(task, &source) < 0)
        return -1;
    const struct limits *limits = task->limits;
    struct replacement replacement = {
        .path = source.file->path,
        .old = field(task, "old"),
        .new = field(task, "new"),
        .all = value_get_bool(task->job.fields, "all", false),
        .most_mb = min_of(limits->file_mb, limits->job_mb),
        .most_setting = limits->file_mb <= limits->job_mb ? "limits.file_mb" : "limits.job_mb",
        .rewrite = &rewrite,
    };
    if (check_new(task, &source, replacement.new) < 0)
        return -1;
    if (rewrite_begin(&rewrite, &source.encoded, span_of(&source.text)) < 0)
        return FAULT_ERRNO(&task->fault, "invalid_job", "iconv cannot write %s",
                           source.encoded.encoding);
    if (replacement_apply(&replacement, span_of(&source.text), &edited, &task->fault) < 0 ||
        store(task, &source, &rewrite, span_of(&edited)) < 0)
        return -1;
    report_diff(task, replacement.path, span_of(&source.text), span_of(&edited));
    drafted_files_report(task);
    return 0;
}
