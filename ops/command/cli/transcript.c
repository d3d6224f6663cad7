#include "ops/command/cli/transcript.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "ops/command/terminal/terminal.h"

static const struct {
    const char *name, *truncated;
    int fd;
} channels[] = {
    {"stdout", "stdout_truncated", STDOUT_FILENO},
    {"stderr", "stderr_truncated", STDERR_FILENO},
};

/* A reader that has had enough, such as head(1), is no failure. */
static void show(struct transcript *transcript, int fd, const char *text, size_t size)
{
    if (terminal_relay(fd, text, size) < 0 && errno != EPIPE)
        transcript->write_error = errno;
}

void transcript_on_event(void *context, const struct value *event)
{
    struct transcript *transcript = context;
    const char *type = value_get_str(event, "type");
    if (same(type, "started") && transcript->shown[0].size + transcript->shown[1].size > 0) {
        terminal_say("the run was interrupted and starts again; ignore the output so far");
        transcript_free(transcript);
    }
    const struct value *text = value_get(event, "text");
    if (!same(type, "output") || !value_is(text, VALUE_STR))
        return;
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        if (same(value_get_str(event, "channel"), channels[i].name)) {
            buffer_add(&transcript->shown[i], text->bytes, text->size);
            show(transcript, channels[i].fd, text->bytes, text->size);
        }
    }
}

/* In bytes, and never ending inside a character. */
static size_t shared_start(const struct buffer *shown, const struct value *whole)
{
    size_t size = 0;
    while (size < shown->size && size < whole->size && shown->data[size] == whole->bytes[size])
        size++;
    while (size && (whole->bytes[size] & 0xc0) == 0x80)
        size--;
    return size;
}

static void show_rest(struct transcript *transcript, size_t channel, const struct value *result)
{
    const struct value *whole = value_get(result, channels[channel].name);
    if (!value_is(whole, VALUE_STR))
        return;
    size_t start = shared_start(&transcript->shown[channel], whole);
    show(transcript, channels[channel].fd, whole->bytes + start, whole->size - start);
    if (value_get_bool(result, channels[channel].truncated, false))
        terminal_say("%s was cut (limits.output_chars); write long output to a file, or ask for "
                     "more with --output-chars",
                     channels[channel].name);
}

void transcript_finish(struct transcript *transcript, const struct value *result)
{
    for (size_t i = 0; i < COUNT_OF(channels); i++)
        show_rest(transcript, i, result);
    const struct value *value = value_get(result, "value");
    if (value_is(value, VALUE_STR)) {
        show(transcript, STDOUT_FILENO, value->bytes, value->size);
        show(transcript, STDOUT_FILENO, "\n", 1);
    }
    const struct value *warnings = value_get(result, "warnings");
    for (size_t i = 0; i < value_count(warnings); i++)
        if (value_str(value_at(warnings, i)))
            terminal_say("warning: %s", value_str(value_at(warnings, i)));
    const struct value *error = value_get(result, "error");
    const char *code = value_get_str(error, "code"), *message = value_get_str(error, "message");
    if (code && message && !same(code, "nonzero_exit"))
        terminal_say("%s: %s", code, message);
}

void transcript_free(struct transcript *transcript)
{
    for (size_t i = 0; i < COUNT_OF(channels); i++)
        buffer_free(&transcript->shown[i]);
}

int transcript_exit_code(const struct value *result)
{
    const char *status = value_get_str(result, "status");
    if (same(status, "ok"))
        return EXIT_SUCCESS;
    if (same(status, "timeout"))
        return EXIT_TIMEOUT;
    if (same(status, "out_of_memory"))
        return EXIT_SIGNALLED + SIGKILL;
    if (!same(status, "error"))
        return EXIT_TROUBLE;
    int64_t signal = value_get_int(result, "signal", 0);
    return (int)(signal ? EXIT_SIGNALLED + signal
                        : max_of(value_get_int(result, "exit_code", 0), EXIT_FAILURE));
}
