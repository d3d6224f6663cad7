/*
 * What nodes on one machine must not share. A claim is a lock on one byte of a file that they
 * all open, so it ends with its node, however that ends.
 */
#pragma once

#include <sys/types.h>

#include "common/base/fault.h"

/* Claims the name, and returns the descriptor that holds this and later claims. */
int claims_open(const char *folder, const char *name, struct fault *fault);

/* Claims the first uid from `from` on that no other node has and no account uses. */
int claims_take_uid(int claims, int64_t from, uid_t *uid, struct fault *fault);
