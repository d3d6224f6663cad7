/* A tool call from Open WebUI. The parts of the input are its route and its body. */
#include "ops/command/gateway/http/body_json.h"
#include "ops/command/gateway/open_webui/tools/arguments.h"
#include "ops/command/gateway/open_webui/tools/tool_set.h"
#include "tests/fuzz/fuzz.h"

static void check_fields(const struct value *fields)
{
    static const char *const envelope[] = {"op",   "id",           "tenant",
                                           "user", "conversation", "reply_to"};
    for (size_t i = 0; i < COUNT_OF(envelope); i++)
        REQUIRE(!value_get(fields, envelope[i]));
    const struct value *code = value_get(fields, "code");
    REQUIRE(!code || text_is_valid(code->bytes, code->size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct span input = {(const char *)data, size};
    struct span route = fuzz_take(&input);
    const struct value *tool = tool_set_find(arena_copy(&arena, route.data, route.size));
    struct fault fault = {0};
    if (!tool || body_json_count(input.data, input.size, &fault) < 0)
        return 0;
    const struct value *given = body_json_decode(&arena, input.data, input.size, &fault);
    if (!given)
        return 0;
    const struct value *fields = arguments_to_fields(&arena, tool, given, &fault);
    if (fields)
        check_fields(fields);
    else
        fuzz_check_fault(&fault);
    return 0;
}
