#include "common/config/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/config/settings_file.h"

enum { MAX_OPTIONS = 48, FIRST_INDEX = 256 };

struct parser {
    struct option_spec specs[MAX_OPTIONS];
    int count;
    struct value *configs, *assignments;
    const char *redis;
    bool help, version;
};

void options_fail(const struct command_line *line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, args);
    va_end(args);
    fprintf(stderr, "\nusage: %s\n", line->usage);
    exit(EXIT_USAGE);
}

int64_t options_number(const struct command_line *line, const char *name, const char *text,
                       int64_t least, int64_t most, int64_t fallback)
{
    int64_t number = fallback;
    if (text && (!parse_int(text, &number) || number < least || number > most))
        options_fail(line, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
                     name, least, most, text);
    return number;
}

static void gather_specs(struct parser *parser, const struct command_line *line)
{
    const struct option_spec shared[] = {
        {"redis", "URL", "redis://[user:password@]host:port[/db] or unix:///path",
         .text = &parser->redis},
        {"config", "FILE", "read settings from this file", .list = &parser->configs},
        {"set", "KEY=VALUE", "change one setting; repeatable", .list = &parser->assignments},
        {"help", NULL, "show this help", .flag = &parser->help},
        {"version", NULL, "show the version", .flag = &parser->version},
    };
    for (const struct option_spec *spec = line->options; spec && spec->name; spec++)
        parser->specs[parser->count++] = *spec;
    for (size_t i = line->takes_redis ? 0 : 1; i < COUNT_OF(shared); i++)
        parser->specs[parser->count++] = shared[i];
}

static void print_help(const struct parser *parser, const struct command_line *line)
{
    printf("usage: %s\n\n%s\n\n", line->usage, line->summary);
    for (const struct option_spec *spec = parser->specs; spec->name; spec++) {
        int width = printf("  --%s %s", spec->name, spec->argument ? spec->argument : "");
        printf("%*s%s\n", (int)max_of(1, 26 - width), "", spec->help);
    }
}

static void read_options(struct parser *parser, struct command_line *line, int argc, char **argv)
{
    struct option known[MAX_OPTIONS] = {0};
    for (int i = 0; i < parser->count; i++)
        known[i] = (struct option){parser->specs[i].name, parser->specs[i].argument != NULL, NULL,
                                   FIRST_INDEX + i};
    optind = 0;
    const char *letters = line->stops_at_operand ? "+:h" : ":h";
    for (int found; (found = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        if (found == 'h') {
            parser->help = true;
            continue;
        }
        if (found < FIRST_INDEX)
            options_fail(line, found == ':' ? "%.*s needs a value" : "unknown option %.*s",
                         (int)strcspn(argv[optind - 1], "="), argv[optind - 1]);
        const struct option_spec *spec = &parser->specs[found - FIRST_INDEX];
        if (spec->flag)
            *spec->flag = true;
        else if (spec->text)
            *spec->text = optarg;
        else
            value_push_str(*spec->list, optarg);
    }
    for (int i = optind; i < argc; i++)
        value_push_str(line->operands, argv[i]);
}

static void apply_each(struct command_line *line, const char *option, const struct value *texts,
                       int (*apply)(struct settings *, const char *, struct fault *))
{
    struct fault fault;
    for (size_t i = 0; i < value_count(texts); i++) {
        if (apply(&line->settings, value_str(value_at(texts, i)), &fault) < 0)
            options_fail(line, "%s", fault.message);
        value_push_str(line->passed_on, option);
        value_push(line->passed_on, value_at(texts, i));
    }
}

static void wipe_credentials(char *url)
{
    char *start = strstr(url, "://"), *end = strrchr(url, '@');
    if (start && end > start && !starts_with(url, "unix:///"))
        memset(start + 3, '*', (size_t)(end - start - 3));
}

static void read_settings(const struct parser *parser, struct command_line *line,
                          struct arena *arena)
{
    struct fault fault;
    settings_init(&line->settings, arena);
    const char *inherited = getenv("SANDPOOL_REDIS");
    if (inherited && settings_set(&line->settings, "redis.url", inherited, &fault) < 0)
        options_fail(line, "%s", fault.message);
    apply_each(line, "--config", parser->configs, settings_file_load);
    apply_each(line, "--set", parser->assignments, settings_assign);
    if (settings_finish(&line->settings, &fault) < 0)
        options_fail(line, "%s", fault.message);
    if (!parser->redis)
        return;
    if (settings_set(&line->settings, "redis.url", parser->redis, &fault) < 0)
        options_fail(line, "%s", fault.message);
    wipe_credentials((char *)parser->redis);
}

void options_parse(struct command_line *line, struct arena *arena, int argc, char **argv)
{
    struct parser parser = {0};
    gather_specs(&parser, line);
    for (int i = 0; i < parser.count; i++)
        if (parser.specs[i].list)
            *parser.specs[i].list = value_new(arena, VALUE_LIST);
    line->operands = value_new(arena, VALUE_LIST);
    line->passed_on = value_new(arena, VALUE_LIST);
    read_options(&parser, line, argc, argv);
    if (parser.help)
        print_help(&parser, line);
    else if (parser.version)
        puts("sandpool " SANDPOOL_VERSION);
    if (parser.help || parser.version)
        exit(EXIT_SUCCESS);
    if (!line->takes_operands && value_count(line->operands))
        options_fail(line, "unexpected argument \"%s\"", value_str(value_at(line->operands, 0)));
    read_settings(&parser, line, arena);
}
