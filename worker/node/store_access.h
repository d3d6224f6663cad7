/* Sees to it that clerks, which have no capability and see only the store, can use all of it. */
#pragma once

#include "common/base/fault.h"

/* Gives root the files that another user owns, and refuses a store that has parts elsewhere. */
int store_access_ensure(int store, const char *path, struct fault *fault);
