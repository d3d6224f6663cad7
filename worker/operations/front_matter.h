/* The YAML block between two lines of "---" that begins a SKILL.md. */
#pragma once

#include "common/base/buffer.h"

/* Appends `text` with this name and description. Other keys that its own block has are kept. */
void front_matter_write(struct buffer *out, const char *name, const char *description,
                        const char *text);
