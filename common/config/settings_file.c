/*
 * An INI library will not do here. A tenant's name makes a section longer than inih keeps, and it
 * may hold the colon at which such libraries split a line.
 */
#include "common/config/settings_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "common/base/encoding.h"
#include "common/base/io.h"

/* Text pasted from a web page has these for spaces. */
#define NO_BREAK_SPACE "\xc2\xa0"

enum { MOST_MB = 64 };

static char *skip_blanks(char *text)
{
    while (isspace((unsigned char)*text) || starts_with(text, NO_BREAK_SPACE))
        text += isspace((unsigned char)*text) ? 1 : 2;
    return text;
}

static char *trim(char *text)
{
    char *start = skip_blanks(text), *end = start;
    for (char *next; *(next = skip_blanks(end));)
        end = next + 1;
    *end = '\0';
    return start;
}

static bool is_quote(char letter)
{
    return letter == '"' || letter == '\'';
}

/* Cuts at the first comment that starts after `text[0]`. */
static void cut_comment(char *text)
{
    while (*text && !(isblank((unsigned char)text[0]) && (text[1] == '#' || text[1] == ';')))
        text++;
    *text = '\0';
}

/* Returns the value without its comment and quotes, or NULL if a quote is left open. */
static char *read_value(char *text)
{
    char *start = skip_blanks(text);
    char *closing = is_quote(*start) ? strchr(start + 1, *start) : NULL;
    cut_comment(closing ? closing : text);
    text = trim(text);
    if (!is_quote(text[0]))
        return text;
    size_t size = strlen(text);
    if (size < 2 || text[size - 1] != text[0])
        return NULL;
    text[size - 1] = '\0';
    return text + 1;
}

/* A tenant's name may hold colons, and the number that is its value cannot. */
static char *find_separator(const char *section, char *line)
{
    if (!starts_with(line, SETTINGS_TENANT) && !same(section, "tenant"))
        return strpbrk(line, "=:");
    cut_comment(line);
    char *equals = strchr(line, '=');
    return equals ? equals : strrchr(line, ':');
}

/* Dots may be part of a tenant's name, so a slip in joining would name some other tenant. */
static bool keeps_tenant(const char *section, const char *name)
{
    if (!starts_with(section, SETTINGS_TENANT) || !strchr(name, '.'))
        return true;
    bool has_limits = same(strrchr(section + strlen(SETTINGS_TENANT), '.'), ".limits");
    return !has_limits && starts_with(name, "limits.") && !strchr(name + strlen("limits."), '.');
}

static int take_pair(struct settings *settings, const char *section, char *line,
                     struct fault *fault)
{
    char *separator = find_separator(section, line);
    if (!separator)
        return FAULT(fault, NULL, "expected key = value or [section]");
    *separator = '\0';
    const char *name = trim(line), *text = read_value(separator + 1);
    if (starts_with(name, SETTINGS_TENANT))
        section = "";
    if (!keeps_tenant(section, name))
        return FAULT(fault, NULL,
                     "%s does not belong under [%s]; a tenant's section is [tenant.NAME.limits], "
                     "and its keys have no dot",
                     name, section);
    AUTO_FREE char *key = must_format("%s%s%s", section, *section ? "." : "", name);
    return text ? settings_set(settings, key, text, fault)
                : FAULT(fault, NULL, "%s lacks its closing quote", key);
}

static int take_line(struct settings *settings, const char **section, char *line,
                     struct fault *fault)
{
    if (!*line || *line == '#' || *line == ';')
        return 0;
    if (*line != '[')
        return take_pair(settings, *section, line, fault);
    char *end = strchr(line, ']');
    if (!end)
        return FAULT(fault, NULL, "expected key = value or [section]");
    *end = '\0';
    *section = trim(line + 1);
    return 0;
}

/* Ends the line at `*rest`, and moves `*rest` past its LF, CR or CRLF. */
static char *next_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    *rest = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
    *end = '\0';
    return skip_blanks(line);
}

int settings_file_load(struct settings *settings, const char *path, struct fault *fault)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer text = {0};
    if (io_read_file(AT_FDCWD, path, &bytes, MOST_MB * MB) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read the settings file %s", path);
    if (!encoding_decode(&text, buffer_text(&bytes), bytes.size))
        return FAULT(fault, NULL, "the settings file %s is not text", path);
    const char *section = "";
    char *rest = text.data;
    for (int number = 1; rest && *rest; number++) {
        struct fault cause;
        if (take_line(settings, &section, next_line(&rest), &cause) < 0)
            return FAULT(fault, NULL, "%s:%d: %s", path, number, cause.message);
    }
    return 0;
}
