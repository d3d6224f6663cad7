/* The values of headers. The input is taken both for one that came, and for a file's name. */
#include <ctype.h>

#include "ops/command/gateway/http/syntax.h"
#include "tests/fuzz/fuzz.h"

/* A name can neither end the header nor add to it, and a client gets it back exactly. */
static void check_attachment(struct arena *arena, const char *name)
{
    static const char charset[] = "UTF-8''";
    const char *header = syntax_attachment(arena, name);
    size_t semicolons = 0, quotes = 0;
    for (const char *at = header; *at; at++) {
        REQUIRE(isascii(*at) && isprint(*at) && *at != '\\');
        semicolons += *at == ';';
        quotes += *at == '"';
    }
    REQUIRE(starts_with(header, "attachment;") && semicolons == 2 && quotes == 2);
    const char *exact = syntax_header_parameter(arena, header, "filename*");
    REQUIRE(exact && starts_with(exact, charset));
    exact += strlen(charset);
    REQUIRE(!fuzz_is_text(name) || same(syntax_decode(arena, exact, strlen(exact)), name));
}

/* What stands in quotes is one value, however much it looks like further parameters. */
static void check_quoting(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer header = {0};
    buffer_add_text(&header, "form-data; filename=\"");
    for (const char *at = text; *at; at++)
        buffer_printf(&header, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    buffer_add_text(&header, "\"; name=last");
    REQUIRE(same(syntax_header_parameter(arena, header.data, "filename"), text));
    REQUIRE(same(syntax_header_parameter(arena, header.data, "name"), "last"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE char *text = fuzz_take_text(&(struct span){(const char *)data, size});
    const char *name = syntax_header_parameter(&arena, text, "name");
    REQUIRE(!name || (strcasestr(text, "name=") && strlen(name) < strlen(text)));
    check_attachment(&arena, text);
    check_quoting(&arena, text);
    return 0;
}
