#include "ops/command/local/asked_limits.h"

void asked_limits_put(const struct asked_limits *asked, const struct command_line *line,
                      struct value *job)
{
    const struct {
        const char *name, *option, *text;
    } rows[] = {
        {"timeout_ms", "--timeout-ms", asked->timeout_ms},
        {"memory_mb", "--memory-mb", asked->memory_mb},
        {"output_chars", "--output-chars", asked->output_chars},
        {"output_files", "--output-files", asked->output_files},
    };
    struct value *limits = value_set_new(job, "limits", VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].text)
            value_set_int(limits, rows[i].name,
                          options_number(line, rows[i].option, rows[i].text, 1, INT32_MAX, 0));
}
