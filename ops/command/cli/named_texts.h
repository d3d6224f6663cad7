/* The options that are given once for each pair of a map, such as --env NAME=TEXT. */
#pragma once

#include "common/config/options.h"

/* The map, or NULL if there are no texts. An empty text adds no pair. Exits on a mistake. */
struct value *named_texts_read(const struct command_line *line, const char *option,
                               const struct value *texts);
