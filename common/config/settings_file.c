#include "common/config/settings_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

#include "common/base/encoding.h"
#include "common/base/io.h"

/* Text pasted from a web page has these for spaces. */
#define NO_BREAK_SPACE "\xc2\xa0"

enum { MOST_MB = 64 };

struct settings_file {
    struct settings *settings;
    const char *line, *rest; /* the line that inih was last given, and the text after it */
    const char *section; /* up to its bracket. inih keeps 49 bytes, too few for a tenant's name */
    struct fault fault;  /* about the line at which inih stopped */
};

static const char *skip_blanks(const char *text)
{
    while (isblank((unsigned char)*text) || starts_with(text, NO_BREAK_SPACE))
        text += isblank((unsigned char)*text) ? 1 : 2;
    return text;
}

static char *trim(char *text)
{
    char *start = (char *)skip_blanks(text), *end = start;
    while (*skip_blanks(end))
        end = (char *)skip_blanks(end) + 1;
    *end = '\0';
    return start;
}

static bool is_quote(char letter)
{
    return letter == '"' || letter == '\'';
}

/*
 * The size of a value without its comment. inih's own search for one would cut a quoted value.
 * The value lies within inih's line, so the byte before it tells `key = #note` from `key=#text`.
 */
static int size_before_comment(const char *value)
{
    const char *start = skip_blanks(value);
    const char *closing = is_quote(*start) ? strchr(start + 1, *start) : NULL;
    const char *at = closing ? closing : start;
    while (*at && !(strchr("#;", *at) && isblank((unsigned char)at[-1])))
        at++;
    return (int)(at - value);
}

/* Dots may be part of a tenant's name, so a slip in joining would name some other tenant. */
static bool keeps_tenant(const char *section, const char *name)
{
    if (!starts_with(section, SETTINGS_TENANT) || !strchr(name, '.'))
        return true;
    bool has_limits = same(strrchr(section + strlen(SETTINGS_TENANT), '.'), ".limits");
    return !has_limits && starts_with(name, "limits.") && !strchr(name + strlen("limits."), '.');
}

/* inih splits a line at its first colon, which may be part of a tenant's name. */
static void rejoin_tenant(struct arena *arena, char **name, char **text)
{
    char *equals = strchr(*text, '=');
    char *separator = equals ? equals : strrchr(*text, ':');
    if (!separator)
        return;
    *name = trim(arena_printf(arena, "%s:%.*s", *name, (int)(separator - *text), *text));
    *text = trim(separator + 1);
}

static int set_unquoted(struct settings *settings, const char *key, char *text, struct fault *fault)
{
    if (!is_quote(text[0]))
        return settings_set(settings, key, text, fault);
    size_t size = strlen(text);
    if (size < 2 || text[size - 1] != text[0])
        return FAULT(fault, NULL, "%s lacks its closing quote", key);
    text[size - 1] = '\0';
    return settings_set(settings, key, text + 1, fault);
}

static int take_pair(void *context, const char *cut_section, const char *given, const char *value)
{
    struct settings_file *file = context;
    AUTO_ARENA struct arena arena = {0};
    char *name = trim(arena_printf(&arena, "%s", given));
    char *text = trim(arena_printf(&arena, "%.*s", size_before_comment(value), value));
    bool is_whole = starts_with(name, SETTINGS_TENANT);
    int section_size = is_whole ? 0 : (int)strcspn(file->section, "]");
    const char *section = trim(arena_printf(&arena, "%.*s", section_size, file->section));
    if ((is_whole || same(section, "tenant")) && file->line[strlen(given)] == ':')
        rejoin_tenant(&arena, &name, &text);
    if (!keeps_tenant(section, name))
        return FAULT(&file->fault, NULL,
                     "%s does not belong under [%s]; a tenant's section is [tenant.NAME.limits], "
                     "and its keys have no dot",
                     name, section) == 0;
    const char *key = arena_printf(&arena, "%s%s%s", section, *section ? "." : "", name);
    return set_unquoted(file->settings, key, text, &file->fault) == 0;
}

/* Stands in for fgets, which takes neither a lone CR for a line end, nor a no-break space. */
static char *read_line(char *out, int room, void *context)
{
    struct settings_file *file = context;
    const char *line = file->line = skip_blanks(file->rest), *end = line + strcspn(line, "\r\n");
    if (!*line)
        return NULL;
    file->rest = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
    if (*line == '[')
        file->section = line + 1;
    snprintf(out, (size_t)room, "%.*s", (int)(end - line), line);
    return out;
}

int settings_file_load(struct settings *settings, const char *path, struct fault *fault)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer text = {0};
    if (io_read_file(AT_FDCWD, path, &bytes, MOST_MB * MB) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read the settings file %s", path);
    if (!encoding_decode(&text, buffer_text(&bytes), bytes.size))
        return FAULT(fault, NULL, "the settings file %s is not text", path);

    /* Debian's inih takes its options at run time. It would split a line that outgrew its room. */
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    ini_use_stack = false;
    ini_initial_alloc = ini_max_line = (int)text.size + 3;
    struct settings_file file = {.settings = settings,
                                 .rest = buffer_text(&text),
                                 .section = "",
                                 .fault.message = "expected key = value or [section]"};
    int line = ini_parse_stream(read_line, &file, take_pair, &file);
    if (line < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read the settings file %s", path);
    return line ? FAULT(fault, NULL, "%s:%d: %s", path, line, file.fault.message) : 0;
}
