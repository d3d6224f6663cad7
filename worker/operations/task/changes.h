/* Files as results describe them. */
#pragma once

#include "worker/store/manifest.h"

struct value *changes_describe(struct arena *arena, const struct file *file);
/* A change as `omitted` lists it, for a result that has too many to announce. */
struct value *changes_describe_unannounced(const struct value *change);
/* The paths of all regular files. */
struct value *changes_list_paths(const struct manifest *manifest);

/* The files that differ: written ones first, the most recent of them first, then deleted ones. */
struct value *changes_between(const struct manifest *before, const struct manifest *after);
