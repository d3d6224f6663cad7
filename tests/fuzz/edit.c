/* `edit`. The parts of the input are a file's bytes, `old`, `new` and, if not empty, `all`. */
#include "common/base/encoding.h"
#include "tests/fuzz/fuzz.h"
#include "worker/operations/edit/diff.h"
#include "worker/operations/edit/replacement.h"

enum { ABRIDGED_BYTES = 700 };

static bool is_at(struct span text, size_t at, struct span wanted)
{
    return wanted.size <= text.size - at && memcmp(text.data + at, wanted.data, wanted.size) == 0;
}

static struct span unified(struct arena *arena, struct span text)
{
    char *out = arena_alloc(arena, text.size + 1);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++) {
        out[size++] = (char)(text.data[at] == '\r' ? '\n' : text.data[at]);
        at += is_at(text, at, (struct span){"\r\n", 2});
    }
    return (struct span){out, size};
}

/* The plainest search and replace, on texts with LF line ends. */
struct model {
    struct buffer result;
    size_t matches;  /* including those that overlap */
    size_t from, to; /* the start of the first that is replaced, and the end of the last */
};

static void model_run(struct model *model, struct span text, struct span old, struct span new)
{
    for (size_t at = 0; at < text.size; at++) {
        bool found = is_at(text, at, old);
        if (found && model->matches++ == 0)
            model->from = at;
        if (at < model->to)
            continue;
        buffer_add(&model->result, found ? new.data : text.data + at, found ? new.size : 1);
        model->to = found ? at + old.size : model->to;
    }
}

static size_t original_offset(struct span text, size_t unified_offset)
{
    size_t at = 0;
    for (; unified_offset; unified_offset--)
        at += 1 + is_at(text, at, (struct span){"\r\n", 2});
    return at;
}

static void check_untouched(const struct model *model, struct span before, struct span after)
{
    struct span head = {before.data, original_offset(before, model->from)};
    size_t to = original_offset(before, model->to);
    struct span tail = {before.data + to, before.size - to};
    REQUIRE(head.size + tail.size <= after.size);
    REQUIRE(is_at(after, 0, head) && is_at(after, after.size - tail.size, tail));
}

static struct span take_line(struct span *text)
{
    const char *end = memchr(text->data, '\n', text->size);
    struct span line = {text->data, end ? (size_t)(end - text->data) + 1 : text->size};
    *text = (struct span){text->data + line.size, text->size - line.size};
    return line;
}

/* Applies a unified diff as `patch` would, but with no tolerance. */
static void patch(struct buffer *out, struct span text, struct span diff)
{
    take_line(&diff);
    take_line(&diff);
    for (size_t done = 0; diff.size;) {
        struct span line = take_line(&diff), body = {line.data + 1, line.size - 1};
        if (*line.data == '@') {
            char *rest;
            size_t first = strtoul(line.data + strlen("@@ -"), &rest, 10);
            for (; done + !starts_with(rest, ",0 ") < first; done++) {
                struct span kept = take_line(&text);
                buffer_add(out, kept.data, kept.size);
            }
            continue;
        }
        if (*diff.data == '\\') {
            take_line(&diff);
            body.size--;
        }
        REQUIRE(*line.data == '+' || fuzz_equal(take_line(&text), body));
        done += *line.data != '+';
        if (*line.data != '-')
            buffer_add(out, body.data, body.size);
    }
    buffer_add(out, text.data, text.size);
}

static void check_diff(struct span before, struct span after, size_t most_bytes)
{
    AUTO_BUFFER struct buffer diff = {0};
    AUTO_BUFFER struct buffer patched = {0};
    bool whole = diff_write(&diff, "file", before, after, most_bytes);
    REQUIRE(diff.size <= most_bytes && text_is_valid(buffer_text(&diff), diff.size));
    if (whole) {
        patch(&patched, before, span_of(&diff));
        REQUIRE(fuzz_equal(span_of(&patched), after));
    }
}

static void check_edit(const struct replacement *edit, struct span text)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer edited = {0};
    struct fault fault = {0};
    struct model model = {0};
    int verdict = replacement_apply(edit, text, &edited, &fault);
    if (edit->old.size)
        model_run(&model, unified(&arena, text), unified(&arena, edit->old),
                  unified(&arena, edit->new));
    const char *refusal = !edit->old.size                   ? "invalid_job"
                          : !model.matches                  ? "no_match"
                          : model.matches > 1 && !edit->all ? "ambiguous_match"
                                                            : NULL;
    if (refusal) {
        REQUIRE(verdict < 0 && same(fault.code, refusal));
        fuzz_check_fault(&fault);
    } else {
        REQUIRE(verdict == 0);
        REQUIRE(fuzz_equal(unified(&arena, span_of(&edited)), span_of(&model.result)));
        check_untouched(&model, text, span_of(&edited));
        check_diff(text, span_of(&edited), ABRIDGED_BYTES);
        check_diff(text, span_of(&edited), 64 * KB);
    }
    buffer_free(&model.result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = {(const char *)data, size}, file = fuzz_take(&input);
    struct replacement edit = {.path = "file", .most_mb = 100, .most_setting = "limit"};
    edit.old = fuzz_take(&input);
    edit.new = fuzz_take(&input);
    edit.all = input.size > 0;
    AUTO_BUFFER struct buffer text = {0};
    AUTO_REWRITE struct rewrite rewrite = {0};
    struct encoded encoded = {file.data, file.size};
    if (encoding_read(&encoded, NULL, &text) != ENCODING_TEXT)
        return 0;
    REQUIRE(text_is_valid(buffer_text(&text), text.size));
    REQUIRE(rewrite_begin(&rewrite, &encoded, span_of(&text)) == 0);
    REQUIRE(rewrite_finish(&rewrite, span_of(&text)));
    REQUIRE(fuzz_equal(span_of(&rewrite.bytes), file));
    /* The job decoder lets only valid text through. */
    if (text_is_valid(edit.old.data, edit.old.size) && text_is_valid(edit.new.data, edit.new.size))
        check_edit(&edit, span_of(&text));
    return 0;
}
