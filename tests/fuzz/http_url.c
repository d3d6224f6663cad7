/* Matching and decoding a URL. The input is its path. */
#include "ops/command/gateway/http/syntax.h"
#include "tests/fuzz/fuzz.h"

static void check_decoding(struct arena *arena, const char *text)
{
    const char *decoded = syntax_decode(arena, text, strlen(text));
    if (!strchr(text, '%'))
        REQUIRE(fuzz_is_text(text) ? same(decoded, text) : !decoded);
    if (!decoded)
        return;
    size_t escapes = 0;
    for (const char *at = text; *at; at++)
        escapes += *at == '%';
    REQUIRE(fuzz_is_text(decoded) && strlen(decoded) == strlen(text) - 2 * escapes);
    AUTO_BUFFER struct buffer encoded = {0};
    syntax_encode(&encoded, decoded, "-._~");
    REQUIRE(!strpbrk(buffer_text(&encoded), "/?#&= \r\n"));
    REQUIRE(same(syntax_decode(arena, buffer_text(&encoded), encoded.size), decoded));
}

/* Each route is a pattern with two parameters, and the texts that stand before them. */
static const struct {
    const char *pattern, *first, *second;
} routes[] = {
    {"/v1/conversations/{a}/{b}", "/v1/conversations/", "/"},
    {"/v1/conversations/{a}/jobs/{b}", "/v1/conversations/", "/jobs/"},
    {"/v1/conversations/{a}/files/{b...}", "/v1/conversations/", "/files/"},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE char *path = fuzz_take_text(&(struct span){(const char *)data, size});
    check_decoding(&arena, path);
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        struct value *parameters = value_new(&arena, VALUE_MAP);
        const char *rest = syntax_match(routes[i].pattern, path, parameters);
        if (!rest)
            continue;
        const char *a = value_get_str(parameters, "a"), *b = value_get_str(parameters, "b");
        REQUIRE(a && b && *a && !strchr(a, '/'));
        REQUIRE(strstr(routes[i].pattern, "...") ? !*rest : *b && !strchr(b, '/'));
        REQUIRE(same(path, arena_printf(&arena, "%s%s%s%s%s", routes[i].first, a, routes[i].second,
                                        b, rest)));
        check_decoding(&arena, a);
        check_decoding(&arena, b);
    }
    return 0;
}
