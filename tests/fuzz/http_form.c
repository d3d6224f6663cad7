/*
 * multipart/form-data. The parts of the input are the Content-Type and the body. How the body is
 * cut up on its way must make no difference to what is read.
 */
#include "ops/command/gateway/http/multipart.h"
#include "tests/fuzz/fuzz.h"

struct dribble {
    struct span left;
    size_t step;
};

static ssize_t give(void *context, void *bytes, size_t most)
{
    struct dribble *dribble = context;
    REQUIRE(most > 0);
    size_t size =
        (size_t)min_of((int64_t)dribble->left.size, min_of((int64_t)most, (int64_t)dribble->step));
    memcpy(bytes, dribble->left.data, size);
    dribble->left = (struct span){dribble->left.data + size, dribble->left.size - size};
    return (ssize_t)size;
}

static int take_part(struct multipart *form, const struct form_part *part, struct buffer *out)
{
    REQUIRE(fuzz_is_text(part->name) && (!part->filename || fuzz_is_text(part->filename)));
    buffer_printf(out, "[%s|%s]", part->name, part->filename ? part->filename : "no file");
    if (same(part->name, "skipped"))
        return 0;
    if (!part->filename) {
        const char *text = multipart_text(form);
        REQUIRE(!text || fuzz_is_text(text));
        buffer_add_text(out, text ? text : "");
        return text ? 0 : -1;
    }
    const char *bytes;
    ssize_t size;
    while ((size = multipart_read(form, &bytes)) > 0)
        buffer_add(out, bytes, (size_t)size);
    return (int)size;
}

/* Writes down all that the form holds. Returns whether it was whole. */
static bool read_form(const char *type, struct dribble dribble, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    struct fault fault = {0};
    struct multipart *form = multipart_open(&arena, type, give, &dribble, &fault);
    struct form_part part;
    int verdict = form ? 1 : -1;
    while (verdict > 0 && (verdict = multipart_next(form, &part)) > 0)
        verdict = take_part(form, &part, out) < 0 ? -1 : 1;
    if (verdict < 0)
        fuzz_check_fault(&fault);
    REQUIRE(verdict < 0 || dribble.left.size == 0);
    return verdict == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const size_t steps[] = {1, 7};
    struct span body = {(const char *)data, size};
    AUTO_FREE char *type = fuzz_take_text(&body);
    AUTO_BUFFER struct buffer at_once = {0};
    bool is_whole = read_form(type, (struct dribble){body, size}, &at_once);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        AUTO_BUFFER struct buffer in_steps = {0};
        REQUIRE(read_form(type, (struct dribble){body, steps[i]}, &in_steps) == is_whole);
        REQUIRE(!is_whole || fuzz_equal(span_of(&at_once), span_of(&in_steps)));
    }
    return 0;
}
