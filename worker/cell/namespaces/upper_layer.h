/*
 * Reads the upper layer of a workspace's overlay, which holds all that a run has touched and
 * nothing else. `upper` is the layer, and paths are those of the workspace. A program cannot forge
 * the marks that these functions go by. Where they cannot tell, they answer false.
 */
#pragma once

#include <sys/stat.h>

#include "common/base/base.h"

/* Opens a folder of the layer; "." is the workspace. Sets errno, to ENOENT if it is untouched. */
int upper_layer_open_folder(int upper, const char *path);
/* Whether an entry of the layer stands for a removal. */
bool upper_layer_is_removal(const struct stat *status);
/* Whether a folder of the layer still shows the given files at its path, beside its own. */
bool upper_layer_is_see_through(int upper, const char *path);
/* Whether the path still leads to the bytes that it was given with. */
bool upper_layer_spares_bytes(int upper, const char *path);
