/* Unified diffs. */
#pragma once

#include "worker/operations/edit/lines.h"

/*
 * Writes to an empty `out` a diff that `patch` can apply, or nothing if the texts are equal.
 * Returns false if that would exceed `most_bytes`. `out` then holds an abridged one of at most that
 * size, for reading only: long lines are shortened around their change, and the end may be missing.
 */
bool diff_write(struct buffer *out, const char *path, struct span before, struct span after,
                size_t most_bytes);
