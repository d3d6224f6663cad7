/* Takes a program out of the Markdown fence that a model put around it. */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"

/*
 * Returns the program, and sets `language` to the one that its fence names, or to NULL. Code
 * without a fence is returned as it is. NULL with a fault if there is more than one whole block.
 */
const char *fences_remove(struct arena *arena, const char *code, const char **language,
                          struct fault *fault);
