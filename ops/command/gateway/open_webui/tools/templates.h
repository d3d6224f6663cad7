/* Fills a pool's facts into a text. schemas/operations/README.md has the rules. */
#pragma once

#include "common/base/value.h"

/* The value at a path such as `limits.memory_mb`, or NULL. */
const struct value *templates_fact(const struct value *facts, const char *path);
/* The text, with its lists of names shortened until it has at most `room` characters. */
char *templates_fill(struct arena *arena, const struct value *template, const struct value *facts,
                     size_t room);
