/* Files as results describe them. */
#pragma once

#include "worker/store/manifest.h"

struct value *changes_describe(struct arena *arena, const struct file *file);

/* The files that differ: written ones first, the most recent of them first, then deleted ones. */
struct value *changes_between(const struct manifest *before, const struct manifest *after);
