/* A run's messages, for APIs whose clients cannot choose its limits. */
#pragma once

#include "common/base/value.h"

/* The message of a result's `error`, without the endings that name fields of the wire. */
const char *wording_of_error(struct arena *arena, const struct value *error);
/* Whether a warning says that this limit, such as "output_chars", was lowered. */
bool wording_lowers(const char *warning, const char *limit);
