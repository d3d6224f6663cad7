/*
 * Workspace paths. A clean path is valid UTF-8, relative, and has no control character and no
 * empty, "." or ".." part, so it cannot name anything outside the folder it is applied to.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"

#define PATH_WORKSPACE "/sandbox"
/* Its other names, which models know from hosted code tools. An initializer for an array. */
#define PATH_ALIASES "/mnt/data", "/home/user"

enum { PATH_MAX_BYTES = 1024, PATH_MAX_PART = 255, PATH_MAX_DEPTH = 32 };

/* Cleans a path as a job gives it. Returns NULL with an `invalid_path` fault. */
char *path_clean(struct arena *arena, const char *path, size_t size, struct fault *fault);
bool path_is_clean(const char *path);
/* Whether it is clean, except that it need not be UTF-8. */
bool path_is_well_formed(const char *path);
/* What follows the workspace, under any of its names, in an absolute path. NULL if it is outside.
 */
const char *path_in_workspace(const char *absolute);

/* Whether a path as a job gives it leads to the workspace itself, as "" and "/sandbox/." do. */
bool path_is_top(const char *path);

/* Whether `path` is `folder` or lies beneath it. */
bool path_within(const char *path, const char *folder);
const char *path_name(const char *path);
/* Without the dot; empty if there is none. */
const char *path_extension(const char *path);
