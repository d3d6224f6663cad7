#include "common/config/settings_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <ini.h>
#include <string.h>

#include "common/base/encoding.h"
#include "common/base/io.h"

/* Text pasted from a web page has these for spaces. */
#define NO_BREAK_SPACE "\xc2\xa0"

struct settings_file {
    struct settings *settings;
    struct fault fault; /* about the line at which inih stopped */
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

static int take_pair(void *context, const char *section, const char *name, const char *value)
{
    struct settings_file *file = context;
    AUTO_ARENA struct arena arena = {0};
    const char *group = trim(arena_printf(&arena, "%s", section));
    char *key = trim(arena_printf(&arena, "%s%s%s", group, *group ? "." : "", name));
    char *text = trim(arena_printf(&arena, "%.*s", size_before_comment(value), value));
    return set_unquoted(file->settings, key, text, &file->fault) == 0;
}

/* inih takes neither a lone CR for a line end, nor a no-break space for indentation. */
static void add_plain_lines(struct buffer *out, const char *text)
{
    while (*(text = skip_blanks(text))) {
        size_t size = strcspn(text, "\r\n");
        buffer_add(out, text, size);
        buffer_add_text(out, "\n");
        text += size + (starts_with(text + size, "\r\n") ? 2 : text[size] != '\0');
    }
}

int settings_file_load(struct settings *settings, const char *path, struct fault *fault)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer decoded = {0};
    AUTO_BUFFER struct buffer text = {0};
    if (io_read_file(AT_FDCWD, path, &bytes, MB) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read the settings file %s", path);
    if (!encoding_decode(&decoded, buffer_text(&bytes), bytes.size))
        return FAULT(fault, NULL, "the settings file %s is not text", path);
    add_plain_lines(&text, buffer_text(&decoded));

    /* Debian's inih takes its options at run time. It would split a line that outgrew its room. */
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    ini_use_stack = false;
    ini_initial_alloc = ini_max_line = (int)text.size + 3;
    struct settings_file file = {settings, {.message = "expected key = value or [section]"}};
    int line = ini_parse_string(buffer_text(&text), take_pair, &file);
    if (line < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read the settings file %s", path);
    return line ? FAULT(fault, NULL, "%s:%d: %s", path, line, file.fault.message) : 0;
}
