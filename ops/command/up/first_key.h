/* The keys file that `up` makes for its gateway. */
#pragma once

#include <sys/types.h>

#include "common/base/fault.h"

/*
 * Unless something is at `path`, puts a file there with one random key for the tenant `default`.
 * It appears whole or not at all, and only `owner` and root can read it.
 */
int first_key_make(const char *path, uid_t owner, struct fault *fault);
