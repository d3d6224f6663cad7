/* What programs and templates have in common: their root file system and environment. */
#pragma once

#include <sys/types.h>

#include "common/config/settings.h"

/*
 * Builds the root in this process's mount namespace, which must be its own, and makes it the only
 * thing there: the image, /dev, the embedded runtime files and an entry for `uid`, all read-only.
 */
int root_enter(const char *image, uid_t uid, struct fault *fault);

/*
 * Moves this process to a new mount namespace, `home`, and builds such a root in another, `base`,
 * for cells to copy. The caller closes both descriptors, even on failure.
 */
int root_make_base(const char *image, uid_t uid, int *home, int *base, struct fault *fault);

/* Ends with NULL. */
char **root_environment(struct arena *arena, const struct settings *settings);
