/* Command lines. Every command takes --config, --set, --help and --version besides its own. */
#pragma once

#include "common/config/settings.h"

enum { EXIT_USAGE = 2 };

/* Exactly one of the three destinations is set. A table of options ends with a NULL name. */
struct option_spec {
    const char *name;     /* without the dashes */
    const char *argument; /* its name in the help; NULL for a flag */
    const char *help;
    bool *flag;
    const char **text;
    struct value **list; /* a repeatable option; always set, perhaps to an empty list */
};

struct command_line {
    const char *usage;   /* "sandpool run [OPTION]... PROGRAM [ARG]..." */
    const char *summary; /* a paragraph for the help */
    const struct option_spec *options;
    bool takes_redis; /* adds --redis, which sets `redis.url` */
    bool takes_operands;
    bool stops_at_operand; /* everything after the first operand is an operand too */

    struct settings settings; /* the files in order, then each --set */
    struct value *operands;
    struct value *passed_on; /* the --config and --set arguments, for a child's command line */
};

/*
 * Parses argv[1...]. Prints the help and exits 0 when asked; prints the cause and exits with
 * EXIT_USAGE on a mistake. A password in --redis is wiped from argv, where `ps` would show it.
 */
void options_parse(struct command_line *line, struct arena *arena, int argc, char **argv);

_Noreturn void options_fail(const struct command_line *line, const char *format, ...)
    PRINTF_LIKE(2);
/* The option's text as a number in a range, or the fallback if it is NULL. Exits on a mistake. */
int64_t options_number(const struct command_line *line, const char *name, const char *text,
                       int64_t least, int64_t most, int64_t fallback);
