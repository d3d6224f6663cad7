/*
 * What the E2B API parses. The parts of the input are a command's frame, a search's metadata, a
 * time, and something that a program has displayed, which also serves as code.
 */
#include "common/base/json.h"
#include "ops/command/gateway/e2b/frames.h"
#include "ops/command/gateway/e2b/indent.h"
#include "ops/command/gateway/e2b/lines.h"
#include "ops/command/gateway/e2b/search.h"
#include "ops/command/gateway/e2b/times.h"
#include "tests/fuzz/fuzz.h"

#define YEAR_9999_MS 253370764800000

static void check_frame(struct arena *arena, struct span part)
{
    AUTO_FREE char *exact = memcpy(must_alloc(part.size + !part.size), part.data, part.size);
    struct fault fault;
    const struct value *message = frames_read(arena, exact, part.size, &fault);
    REQUIRE(message ? message->type == VALUE_MAP : fault.code && *fault.message);
}

static void check_metadata(struct arena *arena, const char *text)
{
    struct fault fault;
    const struct value *pairs = search_read_metadata(arena, text, &fault);
    if (!pairs)
        fuzz_check_fault(&fault);
    for (size_t i = 0; i < value_count(pairs); i++)
        REQUIRE(fuzz_is_text(value_key_at(pairs, i)) &&
                fuzz_is_text(value_str(value_at(pairs, i))));
}

static void check_time(struct arena *arena, const char *text)
{
    int64_t ms, again;
    if (times_read(text, &ms) && ms >= 0 && ms < YEAR_9999_MS)
        REQUIRE(times_read(times_write(arena, ms), &again) && again == ms);
}

/* Whatever is displayed makes one line of ASCII, from which it comes back unchanged. */
static void check_result(struct arena *arena, struct span part)
{
    struct value *forms = value_new(arena, VALUE_MAP);
    struct value *shown = value_new_strn(arena, part.data, part.size);
    value_set(forms, "text/plain", shown);
    value_set(forms, "text/html", shown);
    value_set(forms, "application/json", shown);
    AUTO_BUFFER struct buffer line = {0};
    lines_add_result(&line, forms, true);
    REQUIRE(text_is_ascii(line.data) && strcspn(line.data, "\r\n\v\f") == line.size - 1);
    struct fault fault;
    const struct value *read = json_decode(arena, line.data, line.size, &fault);
    REQUIRE(same(value_get_str(read, "type"), "result"));
    if (text_is_valid(part.data, part.size))
        REQUIRE(fuzz_equal_values(value_get(read, "html"), shown));
    if (value_get(read, "json"))
        REQUIRE(fuzz_equal_values(value_get(read, "json"),
                                  json_decode(arena, part.data, part.size, &fault)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct span input = {(const char *)data, size};
    check_frame(&arena, fuzz_take(&input));
    AUTO_FREE char *metadata = fuzz_take_text(&input);
    AUTO_FREE char *time = fuzz_take_text(&input);
    check_metadata(&arena, metadata);
    check_time(&arena, time);
    check_result(&arena, input);
    struct value *code = indent_remove(&arena, value_new_strn(&arena, input.data, input.size));
    REQUIRE(code->size <= input.size);
    return 0;
}
