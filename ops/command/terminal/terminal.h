/* Showing text that may come from a job. Nothing shown here can control a terminal. */
#pragma once

#include "common/base/value.h"

/* One line on stderr, marked as sandpool's own. */
void terminal_say(const char *format, ...) PRINTF_LIKE(1);

/* A program's output: escaped if `fd` is a terminal, and otherwise unchanged. */
int terminal_relay(int fd, const char *text, size_t size);

/* One line of JSON on stdout. */
int terminal_json(const struct value *value);
