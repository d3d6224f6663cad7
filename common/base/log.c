#include "common/base/log.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/text.h"

static const char *own_role = "sandpool";
static enum log_level least_level;
static int64_t dropped_lines;

void log_init(const char *role, enum log_level least)
{
    own_role = role;
    least_level = least;
}

const char *log_decimal(char text[24], int64_t number)
{
    snprintf(text, 24, "%" PRId64, number);
    return text;
}

static void add_pair(struct buffer *line, const char *key, const char *value)
{
    AUTO_BUFFER struct buffer inert = {0};
    text_escape(&inert, value, strnlen(value, 2 * KB), "");
    if (inert.size && !strpbrk(inert.data, " \"=\\")) {
        buffer_printf(line, " %s=%s", key, inert.data);
        return;
    }
    buffer_printf(line, " %s=\"", key);
    for (size_t i = 0; i < inert.size; i++) {
        buffer_add(line, "\\", inert.data[i] == '"' || inert.data[i] == '\\');
        buffer_add(line, &inert.data[i], 1);
    }
    buffer_add_text(line, "\"");
}

static void add_preamble(struct buffer *line, enum log_level level, const char *event)
{
    static const char *const levels[] = {"info", "warning", "error"};
    int64_t now = wall_ms();
    time_t seconds = now / 1000;
    struct tm parts;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    buffer_printf(line, "time=%s.%03dZ level=%s role=%s event=%s", stamp, (int)(now % 1000),
                  levels[level], own_role, event);
}

void log_event(enum log_level level, const char *event, ...)
{
    if (level < least_level)
        return;
    AUTO_BUFFER struct buffer line = {0};
    add_preamble(&line, level, event);
    va_list args;
    va_start(args, event);
    for (const char *key; (key = va_arg(args, const char *));) {
        const char *value = va_arg(args, const char *);
        if (value)
            add_pair(&line, key, value);
    }
    va_end(args);
    if (dropped_lines)
        add_pair(&line, "dropped_lines", DECIMAL(dropped_lines));
    buffer_add_text(&line, "\n");

    struct pollfd sink = {.fd = STDERR_FILENO, .events = POLLOUT};
    bool written = poll(&sink, 1, 0) == 1 && write(STDERR_FILENO, line.data, line.size) > 0;
    dropped_lines = written ? 0 : dropped_lines + 1;
}
