/* The options with which `run` and `batch` ask for other limits. */
#pragma once

#include "common/config/options.h"

/* The texts of the options; NULL for one that was not given. */
struct asked_limits {
    const char *timeout_ms, *memory_mb, *output_chars, *output_files;
};

/* clang-format off */
#define ASKED_LIMITS_OPTIONS(asked)                                                                \
    {"timeout-ms", "N", "another time limit, up to the ceiling", .text = &(asked).timeout_ms},     \
    {"memory-mb", "N", "another memory limit, likewise", .text = &(asked).memory_mb},              \
    {"output-chars", "N", "how much output to keep, likewise", .text = &(asked).output_chars},     \
    {"output-files", "N", "how many files to report, likewise", .text = &(asked).output_files}
/* clang-format on */

/* Sets the `limits` of a run. Exits on a mistake, as options_number does. */
void asked_limits_put(const struct asked_limits *asked, const struct command_line *line,
                      struct value *job);
