/*
 * Workspace paths. A clean path is valid UTF-8, relative, and has no control character and no
 * empty, "." or ".." part, so it cannot name anything outside the folder it is applied to.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"

#define PATH_WORKSPACE "/sandbox"

enum { PATH_MAX_BYTES = 1024, PATH_MAX_PART = 255, PATH_MAX_DEPTH = 32 };

/* Cleans a path as a job gives it. Returns NULL with an `invalid_path` fault. */
char *path_clean(struct arena *arena, const char *path, size_t size, struct fault *fault);
bool path_is_clean(const char *path);

/* Whether `path` is `folder` or lies beneath it. */
bool path_within(const char *path, const char *folder);
const char *path_name(const char *path);
/* Without the dot; empty if there is none. */
const char *path_extension(const char *path);
