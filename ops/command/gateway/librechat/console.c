#include "ops/command/gateway/librechat/console.h"

#include <string.h>

#include "ops/command/gateway/pool/wording.h"

static void add_line(struct buffer *errors, const char *sentence)
{
    if (errors->size && errors->data[errors->size - 1] != '\n')
        buffer_add_text(errors, "\n");
    buffer_printf(errors, "sandpool: %s\n", sentence);
}

static void add_ending(struct arena *arena, struct buffer *errors, const char *language,
                       const struct value *error)
{
    /* LibreChat's description of the tool demands a package that the image does not have. */
    bool lacks_cairo = same(language, "r") && strstr(buffer_text(errors), "library(Cairo)");
    add_line(errors, wording_of_error(arena, error));
    if (lacks_cairo)
        add_line(errors, "leave out library(Cairo); png(), svg() and pdf() work without a display");
    if (same(value_get_str(error, "code"), "unsupported_language"))
        add_line(errors,
                 same(language, "c")
                     ? "nothing was run; send the program as cpp, or compile it with gcc in bash"
                     : "nothing was run; write the program in one of those, such as py");
}

static void add_output(struct arena *arena, const struct value *result, struct value *answer)
{
    struct value *printed = value_get(result, "stdout");
    const char *last_value = value_get_str(result, "value");
    if (printed && printed->size)
        value_set(answer, "stdout", printed);
    else
        value_set_str(answer, "stdout", last_value ? arena_printf(arena, "%s\n", last_value) : "");
    /* LibreChat reads pictures through stdout, and on this word it asks for smaller pieces. */
    if (value_get_bool(result, "stdout_truncated", false))
        value_set_str(answer, "status", "OL");
}

void console_report(struct arena *arena, const char *language, const struct value *result,
                    const struct value *notes, struct value *answer)
{
    add_output(arena, result, answer);
    AUTO_BUFFER struct buffer errors = {0};
    const struct value *printed = value_get(result, "stderr");
    if (printed)
        buffer_add(&errors, printed->bytes, printed->size);
    if (value_get(result, "error"))
        add_ending(arena, &errors, language, value_get(result, "error"));
    for (size_t i = 0; i < value_count(notes); i++)
        add_line(&errors, value_str(value_at(notes, i)));
    const struct value *warnings = value_get(result, "warnings");
    for (size_t i = 0; i < value_count(warnings); i++) {
        /* These two limits were the gateway's wish, and not the model's. */
        const char *warning = value_str(value_at(warnings, i));
        if (!wording_lowers(warning, "output_chars") && !wording_lowers(warning, "output_files"))
            add_line(&errors, warning);
    }
    value_set(answer, "stderr", value_new_strn(arena, buffer_text(&errors), errors.size));
}
