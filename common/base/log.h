/* One line of key=value pairs on stderr for each event. */
#pragma once

#include "common/base/base.h"

enum log_level { LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };

/* `role` must stay valid. Lines below `least` are left out. */
void log_init(const char *role, enum log_level least);

/*
 * After the event come keys and values in turn, all strings, then NULL. A pair whose value is NULL
 * is left out. This never blocks: lines that stderr cannot take are counted and reported later.
 */
void log_event(enum log_level level, const char *event, ...) __attribute__((sentinel));

#define LOG_INFO(...) log_event(LOG_LEVEL_INFO, __VA_ARGS__, NULL)
#define LOG_WARNING(...) log_event(LOG_LEVEL_WARNING, __VA_ARGS__, NULL)
#define LOG_ERROR(...) log_event(LOG_LEVEL_ERROR, __VA_ARGS__, NULL)

/* A number as a string that lives until the end of the enclosing block. */
#define DECIMAL(number) log_decimal((char[24]){0}, (int64_t)(number))
const char *log_decimal(char text[24], int64_t number);
