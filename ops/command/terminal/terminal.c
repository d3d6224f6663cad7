#include "ops/command/terminal/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "ops/command/terminal/progress.h"

/* Whether relayed output has left the cursor, or the end of stderr, in the middle of a line. */
static bool mid_line;

void terminal_say(const char *format, ...)
{
    char message[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    AUTO_BUFFER struct buffer line = {0};
    buffer_add_text(&line, mid_line ? "\nsandpool: " : "sandpool: ");
    text_escape(&line, message, strlen(message), "");
    buffer_add_text(&line, "\n");
    progress_erase();
    io_write_all(STDERR_FILENO, line.data, line.size);
    mid_line = false;
}

int terminal_relay(int fd, const char *text, size_t size)
{
    bool terminal = isatty(fd);
    if (size && (terminal || fd == STDERR_FILENO))
        mid_line = text[size - 1] != '\n';
    if (!terminal)
        return io_write_all(fd, text, size);
    AUTO_BUFFER struct buffer inert = {0};
    /* A carriage return could overwrite a line, so it is kept only as part of a line end. */
    for (const char *end; (end = memmem(text, size, "\r\n", 2)); text = end + 1) {
        text_escape(&inert, text, (size_t)(end - text), "\n\t");
        size -= (size_t)(end - text) + 1;
    }
    text_escape(&inert, text, size, "\n\t");
    return io_write_all(fd, inert.data, inert.size);
}

int terminal_json(const struct value *value)
{
    AUTO_BUFFER struct buffer line = {0};
    json_encode(&line, value);
    buffer_add_text(&line, "\n");
    return terminal_relay(STDOUT_FILENO, line.data, line.size);
}
